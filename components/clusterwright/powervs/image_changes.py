"""The error for an image that has changed without a roll. Both the program and the plugin can be the first to see it.

A roll is planned from the spec alone. So it misses an Output that has a new value, and a name that has passed to
another image. The engine would then replace the group's machines all at once, with no drain.
"""

from collections.abc import Sequence

from clusterwright.spec import Problem, SpecError


def unplanned_image_change(field: str, image: str, kept_images: Sequence[str]) -> str:
    """`field` names the machine's settings, such as `controlPlane.machine`."""
    earlier = ", ".join(kept for kept in kept_images if kept != image)
    group, _, _ = field.rpartition(".")
    remedy = f"raise {group}.revision to roll them" if group else "give the new image's id to replace them"
    message = f"is now {image}, but machines that stay were made from {earlier}; change it back, or {remedy}"
    return str(SpecError([Problem(f"{field}.image", message)]))
