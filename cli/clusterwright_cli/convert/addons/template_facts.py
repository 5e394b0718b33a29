"""What a `valuesTemplate` may know of the cluster.

These are the fields that will be true of the new cluster. An exported manifest has more, such as the address of its
load balancer, but a chart that got those would be pointed at the old cluster.
"""

from typing import Any

from clusterwright.spec.cluster import Api, Kubernetes
from clusterwright_cli.convert.addons.template_functions import Partial
from clusterwright_cli.convert.draft import Draft, pruned
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.manifests import name_of, namespace_of


def template_facts(draft: Draft, infrastructure: Fields) -> Partial:
    spec = pruned(draft.spec)
    kubernetes, api, plane = spec.get("kubernetes", {}), spec.get("api", {}), spec.get("controlPlane", {})
    aws, vip, port = spec.get("aws", {}), api.get("vip", {}), api.get("port", Api().port)
    endpoint = _known(host=vip.get("publicAddress") or vip.get("address") or api.get("host"), port=port)
    pods, services = (
        _known(cidrBlocks=[kubernetes.get(field.alias, field.default)])
        for field in (Kubernetes.model_fields["pod_cidr"], Kubernetes.model_fields["service_cidr"])
    )
    network = _known(pods=pods, services=services, serviceDomain="cluster.local", apiServerPort=port)
    return _known(
        Cluster=_known(
            kind="Cluster",
            metadata=_metadata(draft.cluster),
            spec=_known(clusterNetwork=network, controlPlaneEndpoint=endpoint),
        ),
        ControlPlane=_known(
            kind="KubeadmControlPlane",
            metadata=_metadata(draft.manifests.follow(draft.cluster.at("spec.controlPlaneRef"), draft.cluster)),
            spec=_known(
                version=f"v{kubernetes.get('version')}", replicas=plane.get("count") or len(plane.get("hosts", ()))
            ),
        ),
        InfraCluster=_known(
            kind=infrastructure.at("kind").peek(),
            metadata=_metadata(infrastructure),
            spec=_known(
                controlPlaneEndpoint=endpoint,
                region=aws.get("region"),
                zone=spec.get("powervs", {}).get("zone"),
                network=_known(
                    vpc=_known(id=aws.get("network", {}).get("vpcId"), cidrBlock=aws.get("network", {}).get("cidr"))
                ),
            ),
        ),
    )


def _metadata(document: Fields) -> Partial:
    maps = {
        key: {name: value.peek() for name, value in document.at(f"metadata.{key}").entries().items()}
        for key in ("labels", "annotations")
    }
    return _known(name=name_of(document), namespace=namespace_of(document) or None, **maps)


def _known(**fields: Any) -> Partial:
    return Partial(
        {key: value for key, value in fields.items() if value is not None and (value or type(value) is not Partial)}
    )
