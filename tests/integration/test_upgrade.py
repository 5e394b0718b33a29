"""A whole upgrade happens in the order that docs/changes.md gives."""

from tests.integration.rig import kubeadm
from tests.integration.rig.expected import arrives, control_plane_rolls, worker_leaves, worker_rolls

MANIFEST = "{apiVersion: v1, kind: ConfigMap, metadata: {name: team}, data: {owner: platform}}"
INVENTORY_IS_WRITTEN = "configmaps/clusterwright.kubernetes.manifests is written"


def test_an_upgrade_happens_in_the_documented_order_and_a_second_up_does_nothing(stack):
    stack.up({"pools": {"storage": {"count": 1}, "unwanted": {"count": 1}}})
    stack.forget_events()
    (stack.folder / "team.yaml").write_text(MANIFEST)
    upgrade = {
        "kubernetes": {"version": "1.34.3", "manifests": ["team.yaml"]},
        "pools": {"storage": {"count": 2}},
    }

    stack.up(upgrade)

    events = [event for event in stack.events() if event != INVENTORY_IS_WRITTEN]
    events[-2:] = sorted(events[-2:], reverse=True)  # The add-ons are applied side by side.
    removal = [event for event in events if event.startswith("unwanted-0")]
    assert [event for event in events if event not in removal] == [
        "clusterrolebindings/kubeadm:apiserver-kubelet-client is written",
        "configmaps/kubeadm-config is written",
        *control_plane_rolls("control-plane-0"),
        *control_plane_rolls("control-plane-1"),
        *control_plane_rolls("control-plane-2"),
        *arrives("storage-1#1"),
        *worker_rolls("general-0"),
        *worker_rolls("general-1"),
        *worker_rolls("storage-0"),
        "daemonsets/kube-proxy is written",
        "configmaps/team is written",
    ]
    # A removed machine may drain beside the last machine that rolls, but only once every new one is Ready.
    assert removal == worker_leaves("unwanted-0#1")
    assert events.index("storage-0#2 is Ready") < events.index(removal[0])
    assert events.index(removal[-1]) < events.index("daemonsets/kube-proxy is written")
    rolled = ["control-plane-0", "control-plane-1", "control-plane-2", "general-0", "general-1", "storage-0"]
    stack.assert_consists_of([*(f"{name}#2" for name in rolled), "storage-1#1"])
    assert {machine.version for machine in stack.machines.running()} == {"1.34.3"}
    assert kubeadm.configured_version(stack.api) == kubeadm.kube_proxy_version(stack.api) == "v1.34.3"
    assert stack.api.get(f"{kubeadm.CONFIG_MAPS}/team")["data"] == {"owner": "platform"}

    stack.forget_events()
    assert stack.up(upgrade) == []
    assert stack.events() == []
