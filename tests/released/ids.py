"""Maps the ids that a cloud assigned during a capture to their counterparts in a new sandbox."""

import re

# In a path, a list item is identified by one of these fields if it has one, because a cloud may list in any order.
_ITEM_NAMES = ("name", "serverName", "instanceMacAddress")


class Ids(dict):
    """Maps each captured id to the new id."""

    def translate(self, value):
        """Replaces ids wherever they occur, including in keys and inside longer text such as an ARN or a kubeconfig."""
        if not self:
            return value
        longest_first = "|".join(map(re.escape, sorted(self, key=len, reverse=True)))
        pattern = re.compile(f"(?<![0-9A-Za-z])(?:{longest_first})(?![0-9A-Za-z])")

        def walk(item):
            if isinstance(item, dict):
                return {walk(key): walk(inner) for key, inner in item.items()}
            if isinstance(item, list):
                return [*map(walk, item)]
            return pattern.sub(lambda found: self[found[0]], item) if isinstance(item, str) else item

        return walk(value)

    def translate_resource(self, resource):
        """Translates a resource. The release sorts a balancer's subnets by id, so the new ids are sorted again."""
        translated = self.translate(resource)
        if resource["type"].endswith((":AwsBalancerSubnets", ":PowerVsBalancer")):
            for values in ("inputs", "outputs"):
                translated[values]["subnetIds"].sort()
        return translated


def leaves(reply, path=""):
    """Returns every string in a reply, keyed by its path."""
    if isinstance(reply, dict):
        parts = reply.items()
    elif isinstance(reply, list):
        parts = [(_item_name(item, index), item) for index, item in enumerate(reply)]
    else:
        return {path: reply} if isinstance(reply, str) else {}
    return {inner: text for key, part in parts for inner, text in leaves(part, f"{path}/{key}").items()}


def _item_name(item, index):
    return next((item[key] for key in _ITEM_NAMES if isinstance(item, dict) and item.get(key)), index)
