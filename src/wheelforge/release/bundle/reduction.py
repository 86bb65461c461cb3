"""Shrinks a laid-out bundle and compiles it, as far as its options ask."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import partial

from wheelforge.core.events import Reporter
from wheelforge.core.findings import Finding
from wheelforge.release.bundle.bytecode import (
    SourceFacts,
    compile_sources,
    drop_cached_bytecode,
    read_scripts,
    ship_bytecode,
    sources_read_as_files,
)
from wheelforge.release.bundle.layout import Layout
from wheelforge.release.bundle.options import BundleOptions
from wheelforge.release.bundle.runs import BundleRunner
from wheelforge.release.bundle.shrink.analysis import Shrinking, analyse
from wheelforge.release.bundle.shrink.graph import FileGraph
from wheelforge.release.bundle.shrink.keeping import matching
from wheelforge.release.bundle.shrink.removal import REMOVED, remove_files
from wheelforge.release.bundle.shrink.selection import Footprint

# Python's warnings quote sources and temporary paths, which differ from run to run.
_INCIDENTAL = re.compile(r"^.*:\d+: \w*Warning: .*\n(  .*\n)?|/tmp\w{8}\b", re.MULTILINE)


@dataclass
class Reduction:
    """`study` comes first. The audit reads sources, so it goes between `shrink` and `compile`."""

    layout: Layout
    options: BundleOptions
    runner: BundleRunner
    reporter: Reporter
    footprint: Footprint | None = None
    shrinking: Shrinking | None = None  # also without --shrink, to say what that would save
    stubs: dict[str, str] = field(default_factory=dict)  # each, and a file that it stands in for
    bytecode: dict[str, str] = field(default_factory=dict)  # each file, and its source
    _facts: dict[str, SourceFacts] = field(default_factory=dict)

    def study(self, *, may_be_over_budget: bool) -> None:
        options, layout = self.options, self.layout
        weighs_shrinking = options.shrink or (may_be_over_budget and options.script is not None)
        if not (weighs_shrinking or options.compile):
            return
        python = self.runner.python.native
        # This serves the trace too: the emulator would be many times slower to compile.
        with self.reporter.stage("compile to bytecode"):
            self._facts = compile_sources(layout, layout.files(), python)
        if not (options.script and (footprint := self.runner.trace(layout))):
            return
        self.footprint = footprint
        if weighs_shrinking:
            scripts = read_scripts(options.script, options.data, python)
            graph = FileGraph(layout, self._facts)
            trace_imports = partial(self.runner.trace_imports, layout)
            self.shrinking = analyse(graph, footprint, options.keep, scripts, trace_imports)

    def shrink(self) -> None:
        if self.options.shrink and self.shrinking:
            self.stubs = remove_files(self.shrinking.graph, self.shrinking.removed, self._tag)

    def compile(self) -> None:
        layout = self.layout
        if not self.options.compile:
            return
        compile_sources(layout, self.stubs, self.runner.python.native)
        present = set(layout.files()) - self.stubs.keys()
        facts = {name: each for name, each in self._facts.items() if name in present}
        asked = [pattern for pattern in self.options.keep if pattern.endswith(".py")]
        with_source = {*sources_read_as_files(facts), *matching(layout, present, asked)}
        with_source |= self.footprint.sources if self.footprint else set()
        self.bytecode = ship_bytecode(layout, self._tag, with_source)

    def clean(self) -> None:
        if self._facts:
            drop_cached_bytecode(self.layout, but=self.bytecode)

    def as_shipped(self, names: Collection[str]) -> set[str]:
        """These files, and their bytecode."""
        return {*names, *(made for made, source in self.bytecode.items() if source in names)}

    def changes_in(self, output: str) -> Iterator[Finding]:
        """A script that passes may still have done something else, such as listing fewer files."""
        options = self.options
        if not (options.shrink and self.footprint):
            return
        remedy = "If a removed file is the cause, restore it with --keep."
        if missed := [line for line in output.splitlines() if f"{REMOVED}. To" in line]:
            message = f"The script passed, but {missed[0].rpartition('Warning: ')[2]}"
            yield Finding("shrink-changed-run", "warning", "", message)
        elif options.device is None and not options.benchmark:
            runs = (_INCIDENTAL.sub("", text) for text in (self.footprint.output, output))
            lines = itertools.zip_longest(*map(str.splitlines, runs), fillvalue="")
            if pair := next(((old, new) for old, new in lines if old != new), None):
                message = f"Before shrinking the script printed {pair[0]!r}, and now {pair[1]!r}."
                yield Finding("shrink-changed-run", "warning", "", message, remedy)

    @property
    def _tag(self) -> str:
        return f"cpython-{self.runner.target.python.replace('.', '')}"
