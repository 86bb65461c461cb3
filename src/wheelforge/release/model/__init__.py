"""Prepares a model for a runtime, and checks what it answers on a target."""
