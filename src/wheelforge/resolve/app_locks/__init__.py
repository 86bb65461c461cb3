"""Reads the lock files that other tools write for an app: uv.lock, pylock.toml, poetry.lock."""
