"""The files and folders on a machine that Clusterwright, kubeadm or containerd need for themselves."""

from clusterwright.spec.hardening import ADMISSION_FILE, AUDIT_POLICY_FILE, ENCRYPTION_FILE

PKI = "/etc/kubernetes/pki"
STATIC_PODS = "/etc/kubernetes/manifests"
MIRRORS = "/etc/containerd/certs.d"
ECR_FOLDER = "/opt/clusterwright/ecr"
KUBE_VIP = f"{STATIC_PODS}/kube-vip.yaml"

# The user may put files in these folders, but no file in the place of one.
FOLDERS = (
    *("/etc/clusterwright", PKI, STATIC_PODS, "/etc/containerd", "/etc/cni/net.d", "/opt/cni/bin"),
    *("/var/lib/kubelet/pki", "/var/lib/kubelet/pods", "/var/lib/containerd", "/var/log/pods", "/run/containerd"),
    *("/etc/systemd/system", "/usr/bin", "/tmp"),
)
CONTROL_PLANE_FOLDERS = ("/var/log/kubernetes/audit",)
# On a control plane, nothing of the user's may be in these either.
CLOSED_FOLDERS = ("/var/lib/etcd",)
API_SERVER_FILES = (ADMISSION_FILE, AUDIT_POLICY_FILE, ENCRYPTION_FILE)

# kubeadm stops if it finds one of these.
MUST_BE_ABSENT = ("/etc/kubernetes/kubelet.conf", "/etc/kubernetes/bootstrap-kubelet.conf")
ABSENT_ON_WORKERS = (f"{PKI}/ca.crt",)
ABSENT_ON_CONTROL_PLANES = (
    *(f"{STATIC_PODS}/{name}.yaml" for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")),
    *(f"/etc/kubernetes/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")),
)

# These are written after the user's files, whatever they held.
OVERWRITTEN = (
    *("/etc/modules-load.d/kubernetes.conf", "/etc/sysctl.d/80-kubernetes.conf"),
    *(f"/var/lib/kubelet/{name}" for name in ("config.yaml", "instance-config.yaml", "kubeadm-flags.env")),
)
AUTHORITIES = (
    *(f"{PKI}/{name}.{ending}" for name in ("ca", "front-proxy-ca", "etcd/ca") for ending in ("crt", "key")),
    *(f"{PKI}/sa.{ending}" for ending in ("key", "pub")),
)
# These are written only on a machine that has no kubeadm once its preKubeadm has run.
REPOSITORY_FILES = (
    *("/etc/apt/sources.list.d/kubernetes.list", "/etc/apt/keyrings/kubernetes.asc"),
    *("/etc/yum.repos.d/kubernetes.repo", "/etc/pki/rpm-gpg/kubernetes.asc"),
)

# kubeadm makes these on a control plane. It keeps one that it finds, but only if the cluster's CA has signed it.
CERTIFICATES = tuple(
    f"{PKI}/{name}.{ending}"
    for name in (
        *("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client"),
        *("etcd/server", "etcd/peer", "etcd/healthcheck-client"),
    )
    for ending in ("crt", "key")
)
