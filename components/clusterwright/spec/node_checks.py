"""Checks that the user's flags, files, labels and taints leave a node what it needs.

What cannot work is refused. What undoes something that the cluster relies on, but can be made to work, is a warning.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from clusterwright.spec.admission_flags import admission_flags
from clusterwright.spec.base import Unreadable
from clusterwright.spec.cluster import group_field
from clusterwright.spec.control_plane_flags import api_server_flags, controller_manager_flags, scheduler_flags
from clusterwright.spec.etcd_flags import etcd_flags
from clusterwright.spec.file_checks import files_in_files, files_in_our_way
from clusterwright.spec.findings import AnySpec, Doubt, Findings
from clusterwright.spec.flag_files import flag_problems
from clusterwright.spec.kubelet_flags import kubelet_flags, kubelet_settings
from clusterwright.spec.label_checks import group_labels, pool_taints
from clusterwright.spec.mount_checks import mount_problems
from clusterwright.spec.node_defaults import where_written, with_node_defaults
from clusterwright.spec.pod_room import addresses_for_pods, node_ranges, room_for_our_pods
from clusterwright.spec.problems import Problem

_OF_THE_CLUSTER = (
    *(api_server_flags, controller_manager_flags, scheduler_flags, etcd_flags),
    *(admission_flags, flag_problems, mount_problems, node_ranges),
)
_OF_A_GROUP = (
    *(kubelet_flags, kubelet_settings, room_for_our_pods, addresses_for_pods),
    *(files_in_files, files_in_our_way, group_labels, pool_taints),
)


def node_problems(spec: AnySpec) -> list[Problem]:
    return [finding for finding in _findings(spec) if not isinstance(finding, Doubt)]


def node_warnings(spec: AnySpec) -> list[str]:
    return [f"{finding}." for finding in _findings(spec) if isinstance(finding, Doubt)]


def _findings(spec: AnySpec) -> Findings:
    merged = spec
    with suppress(Unreadable):
        merged = with_node_defaults(spec)
    found = (replace(one, field=where_written(spec, one.field)) if merged is not spec else one for one in _run(merged))
    return iter({str(finding): finding for finding in found}.values())  # Groups repeat what they inherit.


def _run(spec: AnySpec) -> Findings:
    checks: list[Callable[[], Findings]] = [partial(check, spec) for check in _OF_THE_CLUSTER]
    # Reading an invalid field raises Unreadable. That field's mistake has already been reported.
    with suppress(Unreadable):
        for name, group in spec.groups().items():
            checks += [partial(check, spec, group_field(name), group) for check in _OF_A_GROUP]
    for check in checks:
        with suppress(Unreadable):
            yield from check()
