"""The fault matrix: every fault, on every mutating call of a create, change and destroy. `make faults` runs it."""
