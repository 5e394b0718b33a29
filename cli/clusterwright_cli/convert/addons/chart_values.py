"""Turns a `valuesTemplate` into a chart's `values`."""

import json
import re
from typing import Any

from clusterwright.spec import SpecError
from clusterwright.spec.yaml_text import load_objects
from clusterwright_cli.convert.addons.candidate import Candidate
from clusterwright_cli.convert.addons.objects import is_text_of_a_secret, nested, secret_keys
from clusterwright_cli.convert.addons.template_functions import Partial
from clusterwright_cli.convert.addons.template_syntax import TemplateError
from clusterwright_cli.convert.addons.templates import MARKER, render
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Block, Verbatim
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.yaml_output import as_yaml

_CREDENTIAL = re.compile(
    r"(?!existing).*(password|passphrase|token|(api|private|license|secret(access)?)key|clientsecret)", re.IGNORECASE
)
_LOGIN_OR_KEY = re.compile(r"://[^/\s:@]*:[^/\s@]+@|PRIVATE KEY-----")
_LARGEST_EXACT = 2**53  # The engine passes numbers on as JSON.


def rendered_values(template: Fields, facts: Partial) -> tuple[Block, dict[str, str]]:
    """Returns the values, and what each marker in them stands for. Raises TemplateError."""
    text, unknowns = render(template.take(), facts)
    try:
        documents = [document for document in load_objects(text, "its result") if document is not None]
        values = json.loads(json.dumps(documents))  # Helm makes text of every key.
    except (SpecError, TypeError):
        raise TemplateError("does not give valid YAML") from None
    if values and not (len(values) == 1 and isinstance(values[0], dict)):
        raise TemplateError("does not give one map of keys and values")
    for key in (key for part in nested(values) if isinstance(part, dict) for key in part):
        if marker := MARKER.search(key):
            raise TemplateError(f"makes a key of {unknowns.get(marker[0])}, which `convert` cannot work out")
    return values[0] if values else {}, unknowns


def set_values(draft: Draft, addon: Candidate, template: Fields, facts: Partial) -> None:
    """Raises TemplateError."""
    values, unknowns = rendered_values(template, facts)

    def with_placeholders(value: Any, path: str, *, is_secret: bool = False) -> Any:
        if isinstance(value, dict):
            content = secret_keys(value)
            # An environment variable has its name beside its value.
            names = {"value": str(value.get("name"))} if "name" in value else {}
            return {
                key: with_placeholders(
                    item,
                    f"{path}.{key}",
                    is_secret=is_secret or key in content or _is_credential(names.get(key) or key, item),
                )
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [with_placeholders(item, f"{path}[{i}]", is_secret=is_secret) for i, item in enumerate(value)]
        if marker := MARKER.search(text := str(value)):
            addon.tasks.append(
                f".values{path}: is a placeholder, as `convert` cannot work out {unknowns.get(marker[0])} for the new "
                "cluster; store the value, or remove this key and its secret"
            )
        elif not (value and (is_secret or is_text_of_a_secret(value) or _LOGIN_OR_KEY.search(text))):
            return value
        else:
            template.drop_part(f"{path[1:]}: it looks like a secret, and a secret is never copied")
        return _Placeholder(draft.stack_secret(f"{addon.name}-{path[1:]}", f"value {path[1:]} of {addon.sources[0]}"))

    values = with_placeholders(values, "")
    if _fits_a_stack_file(values):
        addon.block["values"] = _plain(values)
        return
    placeholders, others = _split(values)
    if not _fits_a_stack_file(placeholders):
        raise TemplateError("has a list that holds both a secret and something that a stack file would misread")
    addon.block["values"], addon.files["valuesFile"] = _plain(placeholders), as_yaml(others)


class _Placeholder(dict[str, Any]):
    """A `{secret: key}` of ours, as opposed to a chart's own value of that shape."""


def _is_credential(name: str, value: object) -> bool:
    is_scalar = isinstance(value, str | int) and not isinstance(value, bool)
    return is_scalar and bool(_CREDENTIAL.fullmatch(re.sub("[-_.]", "", name)))


def _fits_a_stack_file(values: Block) -> bool:
    """There a lone `secure` is ciphertext, a lone `secret` is a reference, and some numbers are rewritten."""
    return not any(
        (
            type(part) is dict
            and (list(part) == ["secure"] or (list(part) == ["secret"] and type(part["secret"]) is str))
        )
        or (isinstance(part, int | float) and (abs(part) >= _LARGEST_EXACT or 0 < abs(part) < 1e-4))
        for part in nested(values)
    )


def _split(values: Block) -> tuple[Block, Block]:
    """Returns the values that have to be in the stack file, and the others. Helm merges maps, but not lists."""
    placeholders, others = {}, {}
    for key, value in values.items():
        if not any(isinstance(part, _Placeholder) for part in nested(value)):
            others[key] = value
        elif type(value) is dict:
            placeholders[key], others[key] = _split(value)
        else:
            placeholders[key] = value
    return placeholders, others


def _plain(values: Block) -> Verbatim:
    return Verbatim(json.loads(json.dumps(values)))
