"""Tables in a narrow terminal, and errors that nothing expected."""

import pytest

from wheelforge.cli import main
from wheelforge.ui.tables import print_table

PROSE = "a sentence that is far too long to stand beside the other columns of this row"


@pytest.mark.parametrize("name", ["short", "long-" * 14 + "name.whl"])
def test_a_table_fits_and_loses_no_word(monkeypatch, capsys, name):
    monkeypatch.setenv("COLUMNS", "80")
    print_table(("wheel", "result", "why"), [[name, "built", PROSE], ["名前", "", "語 " * 40]])
    text = capsys.readouterr().out
    assert max(len(line) + line.count("語") for line in text.splitlines()) <= 80
    assert {name, "built", *PROSE.split()} <= set(text.replace(";", "").split())
    assert text.count("語") == 40


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (KeyError("https://me:secret@example.org"), 1),
        (UnicodeDecodeError("utf-8", b"\xff", 0, 1, "invalid start byte"), 2),
        (RecursionError(), 2),
    ],
)
def test_any_error_becomes_a_message_and_a_status(monkeypatch, capsys, error, status):
    def fail(*arguments, **options):
        raise error

    monkeypatch.delenv("WHEELFORGE_DEBUG", raising=False)
    monkeypatch.setattr(main.cli, "main", fail)
    monkeypatch.setattr(main.signal, "signal", lambda *arguments: None)
    with pytest.raises(SystemExit) as exit_:
        main.main([])
    said = capsys.readouterr().err
    assert (exit_.value.code, said.startswith("error: "), "secret" in said) == (status, True, False)
