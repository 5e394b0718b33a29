"""The `Addon` resource, the step that uninstalls add-ons, and the function that previews them."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from clusterwright.contract.base import FunctionType, ResourceType

Digests = Mapping[str, str]  # of each object's content, by its key, such as `Deployment.apps shop/web`


class TextPart(TypedDict):
    where: str  # names it in errors
    text: str


class DownloadPart(TypedDict):
    url: str
    sha256: str
    edits: Sequence[Sequence[str]]  # each is a regular expression and its replacement


class RemoteChart(TypedDict):
    repository: str
    name: str
    version: str
    sha256: str  # empty if any archive will do


class Chart(TypedDict):
    release: str
    location: str | RemoteChart  # the absolute path of a folder or archive, or where to pull it from
    valuesFile: str  # the file's text
    values: str  # as JSON, because Pulumi would drop nulls and turn whole numbers into floats
    secrets: Sequence[str]  # the values that no message may show
    kubeVersion: str


class Image(TypedDict):
    """A workload of kubeadm's in kube-system, of which only the image's tag is ours to set."""

    kind: str
    name: str
    version: str
    mayGoDown: bool


class Content(TypedDict):
    """What an add-on consists of. It has one of `manifests`, `chart` and `image`."""

    addon: str  # its field in the spec, such as `addons.shop`
    namespace: str  # for the objects that name none
    manifests: NotRequired[Sequence[TextPart | DownloadPart]]
    chart: NotRequired[Chart]
    image: NotRequired[Image]


class Summary(TypedDict):
    objects: Digests
    apis: Sequence[str]  # what its CRDs add, as Helm's --api-versions takes them
    # Downloads that the first control plane has applied. Their objects are looked up only when they are next needed.
    unread: Sequence[DownloadPart]


class AddonInputs(TypedDict):
    addon: str
    source: str  # for whoever reads the preview
    serial: int  # changes whenever the add-on must be applied again. With 0, it came with the cluster


class AddonOutputs(AddonInputs):
    isChart: bool
    summary: Summary  # encrypted, because a secret could be guessed from its object's digest


class Rules(TypedDict):
    seconds: int
    waits: bool
    podSecurity: str  # the level for its namespace, or empty
    changesExisting: bool  # it may change objects that others have made
    sharesKubectl: bool  # the first control plane may have applied it, with kubectl's field manager
    upgradesOnly: bool  # one of its DaemonSets must exist already
    after: Sequence[str]


class AddonWork(TypedDict):
    kubeconfig: str
    content: Content
    rules: Rules
    isInPlace: bool  # it is only to be recorded
    earlier: Summary  # what the state knows of it. The engine does not pass that on to a replacement
    apis: Sequence[str]  # those of the add-ons that it comes after
    elsewhere: Sequence[str]  # the keys of the other add-ons' objects, which this one must not prune
    unreadCni: Sequence[DownloadPart]  # holds more such objects


ADDON = ResourceType("Addon", AddonInputs, AddonOutputs, AddonWork)


class RemovalValues(TypedDict):
    serial: int  # changes whenever an add-on leaves the spec


class RemovalWork(TypedDict):
    kubeconfig: str
    staying: Sequence[str]  # the add-ons of the spec
    elsewhere: Sequence[str]  # the keys of their objects
    unreadCni: Sequence[DownloadPart]  # holds more of their objects
    leaving: Mapping[str, Summary]  # what the state knows of the others, by add-on


REMOVAL = ResourceType("AddonRemoval", RemovalValues, RemovalValues, RemovalWork)


class Question(TypedDict):
    content: Content
    apis: Sequence[str]
    earlier: Summary


class Answer(TypedDict):
    summary: Summary
    earlier: Digests  # now with the objects of the unread downloads
    problems: Sequence[Sequence[str]]  # each is a field and a message


class Questions(TypedDict):
    questions: Sequence[Question]
    uninstallsChart: bool


class Answers(TypedDict):
    answers: Sequence[Answer]


PREVIEW_ADDONS = FunctionType("previewAddons", Questions, Answers)
