"""Add-ons through the real engine's preview, with no cluster to call."""

from tests.support.addons import config_map, write_chart, write_objects
from tests.support.pod_roles import ROLE
from tests.support.project import pinned_urns
from tests.support.specs import spec

PASSWORD = "correct-horse-battery"


def test_a_preview_names_the_objects_and_no_secret_and_the_urns_are_pinned(account, project):
    write_chart(project.folder / "shop")
    write_objects(project.folder / "pages.yaml", config_map("page"))
    project.run("pulumi", "config", "set", "--secret", "shopPassword", typed=PASSWORD)
    shop = {"chart": "shop", "values": {"password": {"secret": "shopPassword"}}, "after": ["ebs-csi"]}
    kubernetes = {"version": "1.34.3", "waitForReady": True, "manifests": ["pages.yaml"]}
    project.configure(
        spec(1, 1, kubernetes=kubernetes, addons={"ebs-csi": {}, "shop": shop}, aws={"podRoles": {"uploads": ROLE}})
    )

    text = project.preview("--diff")
    assert all(key in text for key in ("Secret shop/keys", "ConfigMap default/page", "StorageClass gp3"))
    ours = (":Addon", ":PodRoles", ":Backup")
    assert [urn for urn in project.previewed_urns() if any(kind in urn for kind in ours)] == pinned_urns("addons")

    project.run("pulumi", "config", "set", "--secret", "shopPassword", typed=f"{PASSWORD}-7")
    assert "addons.shop: Helm cannot render it" in project.preview(fails=True)
    assert (PASSWORD in project.stored_text(), account.writes()) == (False, [])
