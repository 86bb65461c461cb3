"""Starts one step of `wheelforge model`, on the build machine or on the target."""

from pathlib import Path

from wheelforge_model.steps import run_step

run_step(Path(__file__).parent)
