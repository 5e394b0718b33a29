"""Clusters that a release built, which today's code must open without harming them."""
