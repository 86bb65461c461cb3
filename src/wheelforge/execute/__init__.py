"""Carries out a plan: compiles, finishes, tests and delivers."""
