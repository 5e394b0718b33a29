"""Chooses the code for a cloud. Only that cloud's libraries are imported."""
