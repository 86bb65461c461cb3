"""Turns options, requirements and a lock file into a plan."""
