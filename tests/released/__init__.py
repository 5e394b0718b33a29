"""Upgrade tests: the current code must take over clusters that a release built, without harming them."""
