"""Chooses the code for the cloud that a spec names. Only that cloud's libraries are imported."""
