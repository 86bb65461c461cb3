"""Removes from a bundle what its script does not load, sparing what is small and might be."""
