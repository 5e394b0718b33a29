"""Gives `kubernetes.proxy` to those of our own pods that call something outside the cluster."""

from collections.abc import Mapping, Sequence

from clusterwright.addons.documents import Document
from clusterwright.layout.proxy import proxy_variables
from clusterwright.spec import Spec


def environment(variables: Mapping[str, str]) -> list[Document]:
    return [{"name": name, "value": value} for name, value in variables.items()]


def with_proxy_identity(identity: object, spec: Spec) -> object:
    """Makes an edit of the proxy apply the add-on again."""
    return [identity, proxy.model_dump()] if (proxy := spec.kubernetes.proxy) else identity


def behind_proxy(objects: Sequence[Document], spec: Spec) -> Sequence[Document]:
    """Changes the first container of each DaemonSet on the host's network. That is the one that calls the cloud."""
    variables = environment(proxy_variables(spec))
    for pod in (item["spec"]["template"]["spec"] for item in objects if variables and item["kind"] == "DaemonSet"):
        if pod.get("hostNetwork"):
            pod["containers"][0]["env"] = [*pod["containers"][0].get("env", ()), *variables]
    return objects
