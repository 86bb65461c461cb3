"""Removes the files that a device does not need."""

from wheelforge.finish.trim.tree import Profile, TrimReport, compile_patterns, trim_tree

__all__ = ["Profile", "TrimReport", "compile_patterns", "trim_tree"]
