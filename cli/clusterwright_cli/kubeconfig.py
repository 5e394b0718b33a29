"""`clusterwright kubeconfig`. It signs with the keys in the state, so it needs neither the API nor the cloud."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import yaml

from clusterwright.boot.pki import ADMIN_LIFE, LONGEST_NAME, admin_kubeconfig, user_kubeconfig
from clusterwright.spec.values import seconds_in
from clusterwright_cli.errors import UsageError
from clusterwright_cli.stack_cluster import StackCluster


@dataclass(frozen=True)
class Credential:
    user: str | None  # None for an administrator
    groups: Sequence[str]
    life: timedelta


def wanted_credential(user: str | None, groups: Sequence[str], ttl: str) -> Credential:
    if not 0 < (seconds := seconds_in(ttl)) <= ADMIN_LIFE.total_seconds():
        raise UsageError(f"--ttl {ttl!r}: give a duration from 1s to {ADMIN_LIFE.days}d with its unit, such as 8h.")
    if groups and user is None:
        raise UsageError("--group needs --user, so that the audit log can tell who acted.")
    for option, name in [*([("--user", user)] if user is not None else []), *(("--group", g) for g in groups)]:
        # A longer name would have to be cut, and could then be somebody else's.
        if not (name.isprintable() and name == name.strip() and 0 < len(name.encode()) <= LONGEST_NAME):
            raise UsageError(f"{option} {name!r}: give 1 to {LONGEST_NAME} bytes of text, with no space at either end.")
        if option == "--group" and "," in name and "=" not in name:  # An LDAP name has both.
            raise UsageError(f"--group {name!r}: repeat --group for each group.")
    return Credential(user, [*dict.fromkeys(groups)], timedelta(seconds=seconds))


def kubeconfig_for(cluster: StackCluster, wanted: Credential) -> str:
    if not (access := cluster.access):
        raise UsageError("This cluster has no control plane, and so no API. Add controlPlane, and run `pulumi up`.")
    server = cluster.own_url or access.server
    if wanted.user is None:
        return admin_kubeconfig(access.pki, access.cluster, server, wanted.life)
    return user_kubeconfig(access.pki, access.cluster, server, wanted.user, wanted.groups, wanted.life)


def print_kubeconfig(cluster: StackCluster, wanted: Credential, *, as_json: bool) -> None:
    text = kubeconfig_for(cluster, wanted)
    print(json.dumps(yaml.safe_load(text), indent=2) if as_json else text.rstrip())
    groups = f"in {', '.join(wanted.groups)}" if wanted.groups else "in no group"
    whose = "an administrator's" if wanted.user is None else f"for {wanted.user}, {groups}"
    until = f"{datetime.now(UTC) + wanted.life:%Y-%m-%d %H:%M} UTC"
    print(f"This kubeconfig is {whose}. It works until {until}, and cannot be revoked.", file=sys.stderr)
