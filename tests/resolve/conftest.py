import pytest
from support.python_index import python_index

from wheelforge.core.events import Reporter
from wheelforge.request.options import Options
from wheelforge.request.planner import make_plan
from wheelforge.store.store import Store
from wheelforge.system import retries


@pytest.fixture
def index(tmp_path, monkeypatch):
    monkeypatch.setattr(retries, "BACKOFF", 0)
    with python_index(tmp_path / "published") as served:
        for name, value in served.environ.items():
            monkeypatch.setenv(name, value)
        yield served


@pytest.fixture
def events():
    return []


@pytest.fixture
def planned(tmp_path, index, events):
    """Plans the lines of a requirements file, in this process."""
    (tmp_path / "recipes").mkdir()

    def plan(*lines, abi="arm64-v8a", audit_all=False, **options):
        (file := tmp_path / "requirements.txt").write_text("\n".join(lines))
        files = [file] if lines else options.pop("requirements", [])
        chosen = Options(
            requirements=files, abi=abi.split(), catalog=[tmp_path / "recipes"], **options
        )
        with Store(tmp_path / "cache") as store:
            return make_plan(chosen, store, Reporter(events.append), audit_all=audit_all)

    return plan


@pytest.fixture
def resolved(planned):
    """The same, as each package's chosen candidate by name, in build order."""

    def resolve(*lines, **options):
        (tree,) = planned(*lines, **options).trees.values()
        return {package.name: package.chosen for package in tree}

    return resolve
