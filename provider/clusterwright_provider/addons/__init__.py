"""Installs, upgrades and removes add-ons. `installing.py` and `uninstalling.py` have the order of the work."""
