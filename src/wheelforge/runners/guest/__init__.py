"""What runs on the target. It imports nothing of wheelforge, and must run on Python 3.10."""
