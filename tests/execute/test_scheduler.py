import threading

import pytest
from support.planning import plan
from support.projects import write_recipe

from wheelforge.core.errors import WorkError
from wheelforge.execute.scheduler import schedule
from wheelforge.system.resources import Resources

GIB = 1 << 30


@pytest.fixture
def specs(tmp_path):
    def make(**recipes):
        for name, more in recipes.items():
            write_recipe(tmp_path / "catalog", name, more)
        return plan(tmp_path / "catalog", *recipes)

    return make


def test_light_packages_run_side_by_side(specs):
    together = threading.Barrier(3, timeout=30)
    done = schedule(
        specs(a="", b="", c=""), lambda _, jobs: (together.wait(), jobs)[1], Resources(4, 8 * GIB)
    )
    assert list(done.results.values()) == [1, 1, 1]


def test_heavy_packages_stay_within_memory(specs):
    heavy = '[build]\ncpu-minutes = 60\nmemory-per-job = "2 GiB"'
    alone = threading.Lock()

    def work(spec, jobs):
        assert alone.acquire(blocking=False)
        threading.Event().wait(0.05)
        alone.release()
        return jobs

    done = schedule(specs(a=heavy, b=heavy), work, Resources(16, 7 * GIB))
    assert list(done.results.values()) == [3, 3]


@pytest.mark.parametrize(("keep_going", "built"), [(False, []), (True, ["independent"])])
def test_a_failure_stops_its_dependants(specs, keep_going, built):
    def work(spec, jobs):
        if spec.name == "broken":
            raise WorkError("it failed")
        return spec.name

    planned = specs(broken="", dependant='[needs]\nwheels = ["broken"]', independent="")
    done = schedule(planned, work, Resources(1, 8 * GIB), keep_going=keep_going)
    assert list(done.results.values()) == built
    assert [error.message for error in done.failures.values()] == ["it failed"]
