"""Reads Python source for what it will import and load on the target. Nothing is run."""
