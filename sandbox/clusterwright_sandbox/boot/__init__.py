"""Boots the sandbox's machines as namespaces that run real systemd, cloud-init, containerd and kubelet.

This needs Linux and root.
"""

VERSIONS = ("1.33.4", "1.34.3")  # the Kubernetes versions that the sandbox's mirrors offer
KUBERNETES = VERSIONS[-1]
GATEWAY = "198.18.0.1"  # in 198.18.0.0/15, which is reserved for test networks
SERVICES_URL = f"http://{GATEWAY}"
METADATA_PORT = 81  # It has a port of its own, because no security group applies to it.
METADATA_URL = f"{SERVICES_URL}:{METADATA_PORT}"
STORE_PORT = 9000  # An S3-compatible store, for the backups of clusters that are not on AWS.
STORE_URL, STORE_BUCKET, STORE_KEY = f"{SERVICES_URL}:{STORE_PORT}", "backups", "sandbox-store-key"
STORE_VARIABLE = "CLUSTERWRIGHT_STORE"  # tells the hypervisor where the store's emulator listens
MIRRORS = {"packages": f"{SERVICES_URL}/packages", "images": {"*": SERVICES_URL}}
AWS_ENDPOINTS = (f"AWS_ENDPOINT_URL={SERVICES_URL}/aws", f"AWS_EC2_METADATA_SERVICE_ENDPOINT={METADATA_URL}")
