"""Writes lock files, and gathers what they pin."""
