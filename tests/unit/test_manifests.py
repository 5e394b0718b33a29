"""Manifests as a running cluster is given them."""

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.kubernetes.add_ons import objects_in

NAMED = "apiVersion: v1, kind: ConfigMap, metadata: {name: a}"


def test_lists_are_opened_and_values_are_read_as_kubectl_reads_them():
    text = f"---\n---\n{{kind: List, items: [{{{NAMED}}}]}}\n---\n{{{NAMED}, data: [22:22, 2026-01-01, =, 5]}}"
    assert [item.get("data") for item in objects_in(text)] == [None, ["22:22", "2026-01-01", "=", 5]]


@pytest.mark.parametrize("text", ["{", "words", "{kind: List, items: 3}", "{" + NAMED.replace("v1", "1") + "}"])
def test_what_is_no_object_is_refused_in_words(text):
    with pytest.raises(Failure, match=r"kubernetes\.manifests"):
        list(objects_in(text))
