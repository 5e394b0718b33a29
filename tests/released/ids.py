"""The ids that a cloud gave out during a capture, and those that stand for them in a new sandbox."""

import re

# An item of a list goes by one of these where it has one, because a cloud may list in any order.
_ITEM_NAMES = ("name", "serverName", "instanceMacAddress")


class Ids(dict):
    """From each captured id to the new one."""

    def translate(self, value):
        """Replaces ids wherever they stand: in keys too, and inside longer text such as an ARN or a kubeconfig."""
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
        """The release sorts a balancer's subnets by id, and the new ids sort in another order."""
        translated = self.translate(resource)
        if resource["type"].endswith((":AwsBalancerSubnets", ":PowerVsBalancer")):
            for values in ("inputs", "outputs"):
                translated[values]["subnetIds"].sort()
        return translated


def leaves(reply, path=""):
    """Every text in a reply, by its path."""
    if isinstance(reply, dict):
        parts = reply.items()
    elif isinstance(reply, list):
        parts = [(_item_name(item, index), item) for index, item in enumerate(reply)]
    else:
        return {path: reply} if isinstance(reply, str) else {}
    return {inner: text for key, part in parts for inner, text in leaves(part, f"{path}/{key}").items()}


def _item_name(item, index):
    return next((item[key] for key in _ITEM_NAMES if isinstance(item, dict) and item.get(key)), index)
