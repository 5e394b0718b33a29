"""Turns an add-on of the plan into what the plugin is sent, or into what can be known of it offline."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TypeGuard

from clusterwright.addons.addon import Addon, Facts, Manifest
from clusterwright.addons.documents import Document, to_yaml
from clusterwright.addons.objects import objects_in, summary_of
from clusterwright.contract.addons import Chart, Content, DownloadPart, Summary, TextPart
from clusterwright.spec.addons import with_secrets
from clusterwright.spec.values import Version


def is_text(part: Manifest) -> TypeGuard[TextPart]:
    return "text" in part


def is_download(part: Manifest) -> TypeGuard[DownloadPart]:
    return "url" in part


def manifests_of(addon: Addon, facts: Facts) -> list[Manifest]:
    return [
        TextPart(where=addon.field, text=to_yaml(part(facts))) if callable(part) else part for part in addon.manifests
    ]


def content_of(addon: Addon, facts: Facts, secrets: Mapping[str, str], kubernetes: Version) -> Content:
    content = Content(addon=addon.field, namespace=addon.namespace)
    if chart := addon.chart:
        content["chart"] = Chart(
            release=chart.release,
            location=chart.location,
            valuesFile=chart.values_file,
            values=json.dumps(with_secrets(chart.values, secrets.__getitem__), ensure_ascii=False),
            secrets=[secrets[key] for key in addon.secrets.values()],
            kubeVersion=str(kubernetes),
        )
    elif addon.image:
        content["image"] = addon.image
    else:
        content["manifests"] = manifests_of(addon, facts)
    return content


def secrets_of(content: Content) -> Sequence[str]:
    return content["chart"]["secrets"] if "chart" in content else ()


def is_known_offline(addon: Addon) -> bool:
    return addon.chart is None and not any(map(is_download, manifests_of(addon, Facts())))


def offline_objects(addon: Addon) -> list[Document]:
    """Leaves out the objects of charts and downloads."""
    texts = filter(is_text, manifests_of(addon, Facts()))
    return [item for part in texts for item in _parsed(part["text"], part["where"])]


def offline_summary(addon: Addon) -> Summary:
    return summary_of(offline_objects(addon), addon.namespace)


# A run makes its plan more than once, and large manifests are slow to read.
_parsed = cache(objects_in)
