"""Follows the task pages as a reader would, and checks every page's links and commands."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from support.command import Wheelforge
from support.manual import CHECKOUT, PAGES, TASKS, anchors, blocks, links, missing_lines

from wheelforge.cli.main import cli

NOT_RUN = ("slow", "elsewhere")


def name_of(page):
    return page.relative_to(CHECKOUT).as_posix()


def commands_to_run(page):
    return [it for it in blocks(page) if it.language == "sh" and it.mark not in NOT_RUN]


@pytest.mark.parametrize("page", [page for page in TASKS if commands_to_run(page)], ids=name_of)
def test_a_task_page_prints_what_it_shows(page, tmp_path, machine_store, linux_tools, request):
    environ = Wheelforge(tmp_path, machine_store.root.parent).env
    environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environ["PATH"]])
    printed = None
    for block in blocks(page):
        if block.mark.startswith("file="):
            file = tmp_path / block.mark.removeprefix("file=")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block.text)
        elif block.language == "sh" and block.mark in NOT_RUN:
            printed = None
        elif block.language == "sh":
            if "arm64-v8a" in block.text:  # without these, the rest of the page is skipped
                environ["ANDROID_NDK_HOME"] = str(request.getfixturevalue("ndk").root)
                environ["WHEELFORGE_ANDROID_ROOT"] = request.getfixturevalue("android_root")
            printed = run(block, tmp_path, environ)
        elif block.language == "text" and printed is not None:
            assert not missing_lines(block.text, printed), printed


def run(block, folder, environ):
    done = subprocess.run(
        ["sh", "-ec", f"exec </dev/null 2>&1\n{block.text}"],
        cwd=folder,
        env=environ,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == (1 if block.mark == "fails" else 0), block.text + done.stdout
    return done.stdout


def test_output_may_differ_in_its_figures_but_not_in_its_words():
    shown = "demo 1.0  built  1.9 s  13.6 kB  passed\n...\nIndex: .../simple/"
    assert not missing_lines(shown, "demo 1.1 cached 1.2 MB passed\nIndex: /srv/simple/\n")
    assert len(missing_lines(shown, "demo 1.0 built 1.9 s 13.6 kB not run\nIndex: /simple/")) == 1
    assert len(missing_lines(shown, "Index: /srv/simple/\ndemo 1.0 built 1 kB passed")) == 1


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_has_the_options_that_a_page_gives_it(page):
    scripts = (it.text for it in blocks(page) if it.language in ("sh", "console"))
    lines = "\n".join(scripts).replace("\\\n", " ")
    for line in re.findall(r"(?m)^(?:\$ |\s*(?:\w+=(?:\"[^\"]*\"|\S+)\s+)*)wheelforge (.*)", lines):
        command, words = cli, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        assert command, line
        command.make_parser(click.Context(command)).parse_args(words)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_link_leads_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    assert not list(filter(is_broken, links(page)))


def test_the_readme_lists_every_page():
    assert not {name_of(page) for page in PAGES[1:]} - set(links(PAGES[0]))
