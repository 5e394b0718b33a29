"""Prints docs/reference.md from the spec's models. `make docs` runs it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from clusterwright.changes.effects import TABLE
from clusterwright.changes.keys import general_key, row_for
from clusterwright.spec.schema import stack_schema

Schema = dict[str, Any]
Row = tuple[str, str, str, str]  # key, default, meaning, effect of an edit

_DEFINITIONS = stack_schema()["$defs"]
_CLOUDS = {"AWS": "AwsCluster", "PowerVS": "PowerVsCluster", "Bare metal": "MetalCluster"}
_SAID_IN_ONE_LINE = ({"secret"}, {"id", "name"}, {"url", "sha256"})
_OPENING = """# Spec reference

`make docs` writes this page from the models. [The spec](spec.md) explains how to write one.
`GROUP` stands for `controlPlane` and each `pools.NAME`. A key is required only if the block that holds it is given.
The last column says what an edit of the key does to a [running cluster](changes.md)."""


def _shapes(schema: Schema, path: str) -> Iterator[tuple[str, Schema]]:
    """Yields each form that a value can take. For a list or a map, it yields the forms of the items."""
    if "$ref" in schema:
        yield path, _DEFINITIONS[schema["$ref"].rpartition("/")[2]]
    elif "items" in schema:
        yield from _shapes(schema["items"], f"{path}[]")
    elif isinstance(schema.get("additionalProperties"), dict):
        yield from _shapes(schema["additionalProperties"], f"{path}.NAME")
    elif "anyOf" in schema:
        yield from (shape for choice in schema["anyOf"] for shape in _shapes(choice, path))
    else:
        yield path, schema


def _effect(key: str) -> str:
    """Returns nothing for a block of keys, because each key in it has a line of its own."""
    row = row_for(key.replace("[]", ""))
    return row.text if row and not any(other.startswith(f"{general_key(key)}.") for other in TABLE) else ""


def _rows(model: Schema, prefix: str = "", *, is_one_of_several: bool = False) -> Iterator[Row]:
    for key, schema in model["properties"].items():
        shapes = list(_shapes(schema, prefix + key))
        default = f"`{json.dumps(schema['default']).strip(chr(34))}`" if "default" in schema else ""
        required = key in model.get("required", ()) and not is_one_of_several
        choices = ", ".join(f"`{choice}`" for _, shape in shapes for choice in shape.get("enum", ()))
        meaning = f"One of {choices}. " * bool(choices) + schema["description"]
        yield prefix + key, "required" if required else default, meaning.removesuffix("."), _effect(prefix + key)
        models = [(path, shape) for path, shape in shapes if "properties" in shape and key != "machine"]
        for path, shape in models:
            if set(shape["properties"]) not in _SAID_IN_ONE_LINE:
                yield from _rows(shape, f"{path}.", is_one_of_several=len(models) > 1)


def _rows_of_cloud(name: str) -> list[Row]:
    rows = list(_rows(_DEFINITIONS[name]))
    general = [(re.sub(r"^(controlPlane|pools\.NAME)\.", "GROUP.", key), *rest) for key, *rest in rows]
    merged: list[Any] = [alike if general.count(alike) > 1 else row for row, alike in zip(rows, general, strict=True)]
    return list(dict.fromkeys(merged))


def main() -> None:
    clouds = {title: _rows_of_cloud(name) for title, name in _CLOUDS.items()}
    shared = [row for row in clouds["AWS"] if all(row in rows for rows in clouds.values())]
    own = {title: [row for row in rows if row not in shared] for title, rows in clouds.items()}
    print(_OPENING)
    for title, rows in {"Every cloud": shared, **own}.items():
        print(f"\n## {title}\n\n| Key | Default | Meaning | An edit |\n|---|---|---|---|")
        print("\n".join(f"| `{key}` | {default} | {meaning} | {effect} |" for key, default, meaning, effect in rows))


main()
