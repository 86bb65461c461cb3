"""Holds the library that smoke.py loads."""
