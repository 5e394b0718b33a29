"""A small cluster that many tests damage in turn, and the judge of whether it would still work."""

from contextlib import ExitStack

import yaml

from tests.support.account import Account, counts, objects
from tests.support.ibm_account import IbmAccount
from tests.support.project import Project
from tests.support.sandboxes import deployers_sandbox
from tests.support.site import Site
from tests.support.specs import powervs_spec, spec

ACCOUNTS = {"aws": Account, "powervs": IbmAccount, "metal": Site}
CONTROL_PLANE = {"aws": "control-plane-0", "powervs": "control-plane-0", "metal": "host-01"}
WORKER = {"aws": "general-0", "powervs": "general-0", "metal": "host-02"}


class Cluster(ExitStack):
    """One control plane and one worker. It has every type of resource that its cloud's example has."""

    def __init__(self, cloud, folder, *, upstream):
        super().__init__()
        self.cloud, self.sandbox = cloud, self.enter_context(deployers_sandbox(cloud, upstream=upstream))
        self.account = ACCOUNTS[cloud](self.sandbox.environment)
        self.project = Project(folder / "fleet", self.sandbox.environment)
        self.callback(self.project.close)
        self.spec = (
            self.account.spec([1], [2]) if cloud == "metal" else (spec if cloud == "aws" else powervs_spec)(1, 1)
        )
        self.empty = self.account.inventory()
        self.project.configure(self.spec).up()
        self.whole, self.outputs, self.state = self.account.inventory(), self.project.outputs(), self.project.state()
        self._first_instances = self.instances()
        self._files = {
            path: path.read_text() for path in (self.project.stack_file, self.project.folder / "Pulumi.yaml")
        }
        if self.sandbox.can_rewind:
            self.sandbox.save()

    def restore(self):
        """Returns whether that could be done. Ironic cannot be rewound, so its hosts must be as they were."""
        self.project.close()
        for path, text in self._files.items():
            path.write_text(text)
        if self.sandbox.can_rewind:
            self.sandbox.rewind()
        elif self.is_untouched():
            self.project.import_state(self.state)
        return self.is_untouched()

    def instances(self):
        """By name, something that differs once a machine has been deleted, wiped or made again."""
        if self.cloud == "metal":
            return {name: self.account.hosts()[name]["events"] for name in self.outputs["machines"]}
        existing = objects(self.account.inventory())
        return {name: machine["id"] in existing for name, machine in self.outputs["machines"].items()}

    def survivors(self):
        return {name for name, instance in self.instances().items() if instance == self._first_instances[name]}

    def is_untouched(self):
        return (
            objects(self.account.inventory()) == objects(self.whole)
            and self.survivors() == self._first_instances.keys()
        )

    def urn(self, kind, name="cluster"):
        return self.project.urn(kind, name)

    def machine_urn(self, machine):
        kind = {"aws": "Instance", "powervs": "PowerVsMachine", "metal": "MetalHost"}[self.cloud]
        return self.urn(kind, f"cluster-{machine[self.cloud]}")

    def assert_state_is_unchanged(self):
        """So the next `up` has nothing to finish or undo."""

        def summary(resources):
            flags = ("delete", "pendingReplacement", "taint")
            return sorted((r["urn"], r.get("id", ""), [flag for flag in flags if r.get(flag)]) for r in resources)

        assert summary(self.project.resources()) == summary(self.state["deployment"]["resources"])

    def assert_it_works(self):
        """Either it is the same cluster, with all its parts, or nothing of that is left and it is a new one."""
        outputs = self.project.outputs()
        # A booted machine would have deleted its payload by now, so the cluster works without one.
        assert counts(self.account.inventory()) | {"secret": 0} == counts(self.whole) | {"secret": 0}
        assert outputs["machines"].keys() == self.outputs["machines"].keys()
        if self.survivors() or outputs["clusterId"] == self.outputs["clusterId"]:
            assert CONTROL_PLANE[self.cloud] in self.survivors()
            assert _api_of(outputs) == _api_of(self.outputs)
        self.project.expect_no_changes()


def _api_of(outputs):
    """Its address and its certificate authority."""
    return yaml.safe_load(outputs["kubeconfig"])["clusters"]
