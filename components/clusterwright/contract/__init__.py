"""What the program and the plugin say to each other, as types that mypy checks on both sides.

Each cloud's own resources are in that cloud's `contract.py`. Users' state holds these inputs and outputs, and destroy
runs a new plugin on an old state. So never rename a key, and make each new key `NotRequired` in the outputs.
"""
