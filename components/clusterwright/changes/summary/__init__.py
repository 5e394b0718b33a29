"""The summary of a plan, which `pulumi preview`, `pulumi up` and `validate` print in the same words.

`text.py` puts it together. The other modules each answer one of a reviewer's questions.
"""
