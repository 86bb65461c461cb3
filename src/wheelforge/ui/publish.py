"""What became of each wheel that was to be published or yanked."""

from __future__ import annotations

from collections.abc import Sequence

from wheelforge.release.publish.wheels import Result
from wheelforge.release.publish.yanks import Yank
from wheelforge.ui.console import print_json
from wheelforge.ui.tables import print_line, print_table


def show_results(results: Sequence[Result], *, as_json: bool) -> None:
    if as_json:
        print_json({"schema": 1, "wheels": [_as_json(result) for result in results]})
        return
    rows = ([each.wheel.filename, each.wheel.channel, each.status] for each in results)
    print_table(("wheel", "channel", "result"), rows)
    for index in dict.fromkeys(each.index for each in results if each.index):
        print_line(f"Index: {index}")


def show_yanks(yanks: Sequence[Yank], *, as_json: bool) -> None:
    rows = [
        {
            "file": each.wheel.filename,
            "channel": each.wheel.channel,
            "yanked": each.wheel.yanked is not None,
            "reason": each.wheel.yanked,
            "changed": each.changed,
        }
        for each in yanks
    ]
    if as_json:
        print_json({"schema": 1, "wheels": rows})
    else:
        cells = ([each.wheel.filename, each.wheel.channel, _state(each)] for each in yanks)
        print_table(("wheel", "channel", "result"), cells)


def _state(yank: Yank) -> str:
    if yank.wheel.yanked is None:
        return "restored" if yank.changed else "was not yanked"
    return "yanked" if yank.changed else "already yanked"


def _as_json(result: Result) -> dict[str, str | None]:
    return {
        "file": result.wheel.filename,
        "sha256": result.wheel.sha256,
        "channel": result.wheel.channel,
        "status": result.status,
        "index": result.index or None,
    }
