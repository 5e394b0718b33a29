"""An add-on on its way into the spec."""

from dataclasses import dataclass, field

from clusterwright_cli.convert.entries import Block
from clusterwright_cli.convert.fields import Fields

SYSTEM = "kube-system"


@dataclass(eq=False)
class Candidate:
    name: str  # as the manifests have it, which may be neither valid nor unique
    sources: list[Fields]  # what is reported if it is dropped
    block: Block = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)  # the text of each file, by the key that is to name the file
    is_cni: bool = False
    has_pods: bool = True
    # Each of these remarks follows the add-on's own field, so it begins with a dot or a colon.
    assumptions: list[str] = field(default_factory=list)
    tasks: list[str] = field(default_factory=list)
    reason: str = ""  # why it is dropped, or an empty string while it is kept

    def allow_privileged_pods(self, namespace: str) -> None:
        if namespace != SYSTEM:  # Pod Security exempts this one.
            self.block |= {"namespace": namespace, "podSecurity": "privileged"}
            self.assumptions.append(f".podSecurity: privileged, for all of the namespace {namespace}, as its pods need")
