"""The commands beside a build: checks, shells, new recipes and tests of existing wheels."""
