"""The ways in which people save and type a stack file. Each must mean what the clean one does."""

import json
import re

import yaml

KEY = "clusterwright:cluster"


def _cluster(text):
    return yaml.safe_load(text)["config"][KEY]


def _leaves(value, change):
    if isinstance(value, dict):
        return {key: _leaves(item, change) for key, item in value.items()}
    return [_leaves(item, change) for item in value] if isinstance(value, list) else change(value)


def _with_cluster(text, cluster):
    return yaml.safe_dump({"config": yaml.safe_load(text)["config"] | {KEY: cluster}}, sort_keys=False)


def quoted_numbers(text):
    return _with_cluster(
        text, _leaves(_cluster(text), lambda leaf: leaf if isinstance(leaf, str) else json.dumps(leaf))
    )


def anchors(text):
    """The `kubernetes` block comes in through a merge key."""
    config = yaml.safe_load(text)["config"]
    shared = json.dumps(config[KEY].pop("kubernetes"))
    rest = yaml.safe_dump({"config": config}, sort_keys=False).removeprefix("config:\n")
    merged = rest.replace(f"  {KEY}:\n", f"  {KEY}:\n    kubernetes: {{<<: *shared}}\n")
    return f"config:\n  fleet:shared: &shared {shared}\n{merged}"


def json_string(text):
    return _with_cluster(text, json.dumps(_cluster(text), indent=2))


def version_with_v(text):
    return re.sub(r"version: (?=1\.)", "version: v", text)


def upper_case_macs(text):
    return re.sub(r"(?:[0-9a-f]{2}:){5}[0-9a-f]{2}", lambda mac: mac[0].upper(), text)


def from_windows(text):
    return "\ufeff" + text.replace("\n", "\r\n")


def with_tabs(text):
    """Tabs end each line, and indent a comment that follows another. PyYAML's own parser cannot read this."""
    return "# One comment,\n\t# and another.\n" + re.sub(r"(?m)(?<=\S)$", "\t", text)


WAYS = (quoted_numbers, anchors, json_string, version_with_v, upper_case_macs, from_windows)

# What the engine makes of a scalar without quotes.
REWRITTEN = {
    "2027-01-31": "2027-01-31 00:00:00 +0000 UTC",
    "2027-1-3": "2027-01-03 00:00:00 +0000 UTC",
    "2027-01-31 10:00:00.50": "2027-01-31 10:00:00.5 +0000 UTC",
    "2027-01-31T10:00:00+02:00": "2027-01-31 10:00:00 +0200 +0200",
    "True": True,
    "1.0": 1,
    "1.10": 1.1,
    "1234e5": 123400000,
    "010": 8,
    "089": 89,
    "0X1F": 31,
    "1_000": 1000,
    "-0": 0,
    "99999999999999999999999": 1e23,
}
UNCHANGED = ("2027-02-30", "2027-01-31T10:00:00", "no", "on", "1:30", "1e999", "1.2.3", "=")


def config_paths(value, path=KEY):
    """The arguments with which `pulumi config set-all --path` would write it."""
    if isinstance(value, dict):
        return [pair for key, item in value.items() for pair in config_paths(item, f'{path}["{key}"]')]
    if isinstance(value, list):
        return [pair for index, item in enumerate(value) for pair in config_paths(item, f"{path}[{index}]")]
    return ["--plaintext", f"{path}={value if isinstance(value, str) else json.dumps(value)}"]
