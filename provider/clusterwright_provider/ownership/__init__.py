"""Decides what may be deleted, and deletes it. It is the same for every cloud, which only lists and removes."""
