"""The manifest of AWS's cloud controller."""

from clusterwright.addons.cloud_controller import GRANTS, controller_app, controller_objects
from clusterwright.addons.documents import to_yaml
from clusterwright.spec.values import Version

# The image tag for each minor version of Kubernetes. Some releases have a git tag but no image, so choose only among
# the tags that the kubernetes/k8s.io repository has promoted.
_AWS_TAGS = {31: "v1.31.9", 32: "v1.32.8", 33: "v1.33.4", 34: "v1.34.3", 35: "v1.35.2", 36: "v1.36.1", 37: "v1.37.0"}


def aws_image(version: Version) -> str:
    return f"registry.k8s.io/provider-aws/cloud-controller-manager:{_AWS_TAGS[min(version.minor, max(_AWS_TAGS))]}"


def aws_cloud_controller(version: Version, controller_name: str) -> str:
    container = {
        "image": aws_image(version),
        "args": ["--cloud-provider=aws", f"--cluster-name={controller_name}", "--configure-cloud-routes=false"],
    }
    return to_yaml(controller_objects(controller_app("aws"), container, GRANTS))
