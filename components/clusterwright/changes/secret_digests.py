"""Notices a new value of a `{secret: key}`. The record holds a keyed digest of it, which cannot be used to guess it."""

import hmac
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from clusterwright.boot.pki import Pki
from clusterwright.changes.record import Record
from clusterwright.changes.settings import Settings, version_key
from clusterwright.changes.values import SECRET_PREFIX, digest, is_secret_key
from clusterwright.contract.record import Values
from clusterwright.spec import PowerVsCluster
from clusterwright.spec.cluster import ClusterSpec
from clusterwright.spec.node import SecretRef

CONTROLLER_KEY = SECRET_PREFIX + "that powervs.controllerApiKey names"


def keyed_digest(pki: Pki, value: str) -> str:
    """The key is one of the cluster's own private keys, so only someone who can decrypt the state can test a guess."""
    return digest(hmac.digest(pki["sa.key"].encode(), b"secret digest:" + value.encode(), "sha256").hex())


def secrets_in_cluster(spec: ClusterSpec[Any]) -> list[str]:
    """Returns the name of each secret that ends up on a machine or in Kubernetes. The others only log in to a cloud."""
    references = spec.secret_references()
    return [
        name
        for field, name in references
        if field.endswith((".content", ".controllerApiKey"))
        or field.startswith(("addons.", "backup.accessKey", "backup.secretKey"))
    ]


def with_digests(settings: Settings, spec: ClusterSpec[Any], digests: Mapping[str, str], earlier: Settings) -> Settings:
    """Adds the digest of each secret to the groups that hold it, and that of the controller's key to the cluster.

    `digests` is by the secret's name. A secret whose value is not known in this run keeps its `earlier` digest.
    """

    def entries(references: list[object], before: Values) -> Values:
        names = [reference.secret for reference in references if isinstance(reference, SecretRef)]
        found = {SECRET_PREFIX + name: digests.get(name) or before.get(SECRET_PREFIX + name) for name in names}
        return {key: value for key, value in found.items() if value}

    groups = {
        name: {**settings.groups[name], **entries([file.content for file in group.files], earlier.groups.get(name, {}))}
        for name, group in spec.groups().items()
    }
    key = spec.powervs.controller_api_key if isinstance(spec, PowerVsCluster) and spec.control_plane else None
    # The controller has one key, so naming another secret is a change of it too.
    own = {CONTROLLER_KEY: digests.get(key.secret) or earlier.cluster.get(CONTROLLER_KEY)} if key else {}
    cluster = {**settings.cluster, **{name: value for name, value in own.items() if value}}
    return replace(settings, groups=groups, cluster=cluster)


def presuming_current(record: Record, settings: Settings) -> Record:
    """Gives an earlier record the digests that it lacks. We cannot tell what its machines got, so none rolls."""

    def completed(before: Values, today: Values) -> Values:
        return {**{key: value for key, value in today.items() if is_secret_key(key)}, **before} if before else before

    def of_machine(before: Values) -> Values:
        return completed(
            before, next((now for name, now in settings.groups.items() if version_key(name) in before), {})
        )

    earlier = record.settings
    groups = {name: of_machine(before) for name, before in earlier.groups.items()}
    return replace(
        record,
        settings=replace(earlier, groups=groups, cluster=completed(earlier.cluster, settings.cluster)),
        made_with={instance_id: of_machine(before) for instance_id, before in record.made_with.items()},
    )
