"""Benchmarks of speed, memory and state size. Each is a ratio of two measurements from one run of `make bench`."""
