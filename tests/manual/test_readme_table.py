import subprocess
import sys
from pathlib import Path

from support.projects import c_recipe

SCRIPT = Path(__file__).parents[2] / "ci" / "readme_table.py"
MARKS = "<!-- Written by ci/readme_table.py. -->\n<!-- End of the written part. -->\n"


def run(*arguments):
    return subprocess.run([sys.executable, SCRIPT, *arguments], capture_output=True, text=True)


def test_the_readme_agrees_with_the_records():
    result = run("--check")
    assert result.returncode == 0, result.stdout + result.stderr


def test_an_edited_recipe_fails_the_check_and_is_then_shown_as_out_of_date(wheelforge, tmp_path):
    folder = c_recipe(tmp_path / "recipes", "demo")
    c_recipe(tmp_path / "recipes", "unbuilt")
    size = wheelforge("build", "demo", "--abi", "linux-aarch64", "--json").json()["packages"][0]
    readme, shown = tmp_path / "README.md", f"{size['size'] / 1000:.1f} kB"
    readme.write_text(f"Before.\n{MARKS}After.\n")
    places = ("--readme", readme, "--catalog", tmp_path / "recipes")
    run(*places)
    text = readme.read_text()
    assert f"| demo 1.0 | no record | {shown} |" in text
    assert "no record with their default features: unbuilt 1.0." in text
    assert text.startswith("Before.\n") and text.endswith("After.\n")

    (folder / "smoke.py").write_text("import demo\n")
    result = run(*places, "--check")
    assert result.returncode == 1 and readme.read_text() == text
    assert f"+| demo 1.0 | no record | *{shown} (out of date)* |" in result.stdout
