"""What an edit of the spec does to a cluster that exists. Nothing here needs Pulumi or a cloud.

Start with `effects.py`, which says what an edit of each key does, and `phases.py`, which gives the order of a roll.
"""
