"""Holds the code and its description to what docs/architecture.md and docs/python-api.md say."""

import ast
import re
from collections import Counter
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
SOURCE = CHECKOUT / "src" / "wheelforge"


def test_a_class_name_has_one_meaning():
    trees = (ast.parse(file.read_bytes()) for file in SOURCE.rglob("*.py"))
    names = Counter(it.name for tree in trees for it in tree.body if isinstance(it, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1 and not name.startswith("_")]


def test_the_files_that_the_architecture_names_exist():
    text = (CHECKOUT / "docs" / "architecture.md").read_text()
    named = set(re.findall(r"`(\w+/[\w/.]+\.(?:py|j2))`", text))
    assert named and not [
        n for n in named if not (SOURCE / n).exists() and not (CHECKOUT / n).exists()
    ]


def test_the_example_of_the_python_api_runs(wheelforge):
    text = (CHECKOUT / "docs" / "python-api.md").read_text()
    with wheelforge.start(program=("-c", re.search(r"```python\n(.*?)```", text, re.S)[1])) as run:
        out, err = run.communicate()
    assert out.splitlines()[-1:] == ["True passed"], err
