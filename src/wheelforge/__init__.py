"""Cross-build small, proven Python wheels for Android and ARM Linux."""

__version__ = "0.2.0"
