"""Admission plugins with which an API server would not start."""

import difflib

from clusterwright.spec.findings import AnySpec, Findings
from clusterwright.spec.flags import as_read
from clusterwright.spec.hardening import ADMISSION_FLAG
from clusterwright.spec.problems import Problem

# Those of Kubernetes 1.34. A name that is like none of them may belong to another release, and is let through.
_PLUGINS = """
    AlwaysAdmit AlwaysDeny AlwaysPullImages CertificateApproval CertificateSigning CertificateSubjectRestriction
    ClusterTrustBundleAttest DefaultIngressClass DefaultStorageClass DefaultTolerationSeconds DenyServiceExternalIPs
    EventRateLimit ExtendedResourceToleration ImagePolicyWebhook LimitPodHardAntiAffinityTopology LimitRanger
    MutatingAdmissionPolicy MutatingAdmissionWebhook NamespaceAutoProvision NamespaceExists NamespaceLifecycle
    NodeRestriction OwnerReferencesPermissionEnforcement PersistentVolumeClaimResize PodNodeSelector PodSecurity
    PodTolerationRestriction PodTopologyLabels Priority ResourceQuota RuntimeClass ServiceAccount
    StorageObjectInUseProtection TaintNodesByCondition ValidatingAdmissionPolicy ValidatingAdmissionWebhook"""
_NEED_SETTINGS = ("EventRateLimit", "ImagePolicyWebhook")
_ENABLE, _DISABLE = "enable-admission-plugins", "disable-admission-plugins"


def admission_flags(spec: AnySpec) -> Findings:
    flags, known = as_read(spec.kubernetes.api_server_args), {name.lower(): name for name in _PLUGINS.split()}
    for flag in (_ENABLE, _DISABLE):
        field = f"kubernetes.apiServerArgs.{flag}"
        for name in filter(None, map(str.strip, flags.get(flag, "").split(","))):
            close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.9)
            if close and known[close[0]] != name:
                yield Problem(field, f"names no plugin that the API server has; did you mean {known[close[0]]}?", name)
            elif flag == _ENABLE and name in _NEED_SETTINGS and ADMISSION_FLAG not in flags:
                remedy = f"add a file with them, and name it in {ADMISSION_FLAG}"
                yield Problem(field, f"stops the API server, as this plugin needs settings; {remedy}", name)
