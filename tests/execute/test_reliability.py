"""Builds that run at once, are pruned under, lose their terminal, or are built twice."""

import os
import signal
from collections import Counter

from support.projects import c_recipe, library_recipe, write_files
from support.waiting import is_gone, wait_until

BUILD = ("build", "--abi", "linux-aarch64", "--no-test")


def gated_recipe(tmp_path):
    """A wheel whose library's build notes that it started, then waits until `open` exists."""
    library = library_recipe(tmp_path / "recipes", "base")
    wait = f"echo >>{tmp_path}/started; until [ -e {tmp_path}/open ]; do sleep 0.1; done"
    write_files(library, {"src/gate.sh": wait})
    with (library / "src" / "CMakeLists.txt").open("a") as file:
        file.write("add_custom_target(gate ALL sh ${CMAKE_SOURCE_DIR}/gate.sh)")
    uses = {"preamble": "#include <base.h>", "answer": "base()", "extension": 'libraries=["base"]'}
    c_recipe(tmp_path / "recipes", "demo", '[needs]\nlibs = ["base"]', **uses)
    return tmp_path / "started", tmp_path / "open"


def test_eight_builds_at_once_compile_each_key_once_despite_pruning(wheelforge, tmp_path):
    started, gate = gated_recipe(tmp_path)
    builds = [wheelforge.start(*BUILD, "demo", "--out", f"out-{n}") for n in range(8)]
    try:
        assert wait_until(started.exists)
        # Tools are the machine's own here, and other tests need them.
        kinds = (f"--kind={kind}" for kind in ("builds", "ccache", "logs", "tmp", "wheels", "work"))
        wheelforge("cache", "prune", "--all", *kinds)
    finally:
        gate.touch()
        outputs = [build.communicate() for build in builds]
    assert [build.returncode for build in builds] == [0] * 8, outputs
    assert started.read_text() == "\n"
    built = Counter(
        line.split()[0] for out, _ in outputs for line in out.splitlines() if " built " in line
    )
    assert built == {"base": 1, "demo": 1}
    assert len({wheel.read_bytes() for wheel in tmp_path.glob("out-*/*.whl")}) == 1


def test_a_detached_build_outlives_its_terminal_and_is_followed(wheelforge, tmp_path):
    started, gate = gated_recipe(tmp_path)
    with wheelforge.start(*BUILD, "demo", "--detach", start_new_session=True) as command:
        said, _ = command.communicate()
    group = int(said.rpartition("-")[2])
    try:
        assert wait_until(started.exists)
        assert os.getsid(group) == group, "no terminal's hang-up can reach it"
        following = wheelforge.start("logs", "--follow")
        assert "going on with the unfinished plan" in following.stdout.readline()
        assert any("base 1.0" in line for line in iter(following.stdout.readline, ""))
    finally:
        gate.touch()
    with following:
        assert following.stdout.read().endswith("Exit status: 0\n")
    assert wait_until(lambda: is_gone(group))
    assert list(tmp_path.glob("dist/demo-*.whl"))


def test_a_detached_build_stops_as_it_says(wheelforge, tmp_path):
    started, _ = gated_recipe(tmp_path)
    group = wheelforge(*BUILD, "demo", "--detach", "--json").json()["process_group"]
    try:
        assert wait_until(started.exists)
    finally:
        os.killpg(group, signal.SIGTERM)
    assert "Interrupted" in wheelforge("logs", "--follow").out


def test_bad_input_is_refused_before_detaching(bare_wheelforge):
    assert (
        "Unknown ABI" in bare_wheelforge("build", "numpy", "--abi", "arm", "--detach", status=2).err
    )


def test_checking_for_the_same_bytes_names_what_differs(wheelforge, tmp_path):
    folder = c_recipe(tmp_path / "recipes", "demo")
    assert "gave the same bytes" in wheelforge(*BUILD, "demo", "--check-reproducible").err

    setup = folder / "src" / "setup.py"
    random = 'import os\nopen("noise.py", "w").write(f"# {os.urandom(8).hex()}")\n'
    setup.write_text(random + setup.read_text().replace("py_modules=[]", 'py_modules=["noise"]'))
    said = wheelforge(*BUILD, "demo", "--check-reproducible", status=1).err
    assert "noise.py" in said and "demo.cpython" not in said
    assert list(tmp_path.glob("dist/second-build/demo-*.whl"))
