"""Looks into the add-ons that this run will apply, before anything is declared, and says what will change in each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from clusterwright.addons.addon import CNI, MANIFESTS, Addon, Facts
from clusterwright.addons.content import content_of
from clusterwright.addons.objects import NEVER_DELETED, NOTHING, Key, shared_objects
from clusterwright.changes.plan import Plan
from clusterwright.changes.summary.addons import AddonEdit, applying, has_objects, uninstalling
from clusterwright.common.history import recorded_addons
from clusterwright.contract.addons import (
    PREVIEW_ADDONS,
    AddonOutputs,
    Answer,
    Digests,
    DownloadPart,
    Question,
    Questions,
    Summary,
)
from clusterwright.contract.ownership import IDENTITY
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Recorded
from clusterwright.spec import Problem, SpecError


@dataclass
class AddonReview:
    recorded: dict[str, AddonOutputs]  # the resources that the state has, by add-on
    due: list[str]  # the add-ons that are to be applied
    summaries: dict[str, Summary]  # what each add-on of the spec will consist of, as far as that is known
    edits: list[AddonEdit] = field(default_factory=list)

    def apis_before(self, addon: Addon, addons: Mapping[str, Addon]) -> list[str]:
        """A chart may ask whether the cluster has a kind, and a preview can answer only from the other add-ons."""
        others = [addons[other] for other in addon.rules["after"]]
        found = ([*self.summaries[other.field]["apis"], *self.apis_before(other, addons)] for other in others)
        return sorted({api for apis in found for api in apis})

    def unread_cni(self, addon: str) -> list[DownloadPart]:
        """The first control plane has applied these, so their objects are missing from `objects_outside`."""
        return [*self.summaries.get(CNI, NOTHING)["unread"]] if addon != CNI else []

    def objects_outside(self, addon: str) -> list[str]:
        return sorted(
            {key for other, summary in self.summaries.items() if other != addon for key in summary["objects"]}
        )


def review_addons(name: str, plan: Plan, state: Recorded, secrets: Mapping[str, str]) -> AddonReview:
    """Raises SpecError for an add-on that cannot be applied. `secrets` lacks those whose value is not known yet."""
    addons = plan.addons.wanted
    recorded = recorded_addons(name, state)
    due = [key for key in addons if plan.addons.serial(key) != (recorded[key]["serial"] if key in recorded else 0)]
    summaries = {key: recorded[key]["summary"] if key in recorded else NOTHING for key in addons}
    review = AddonReview(recorded, due, summaries)
    if not plan.layout.spec.kubernetes.wait_for_ready:
        return review

    answers = _ask(name, plan, state, review, secrets)
    problems = [Problem(*problem) for answer in answers.values() for problem in answer["problems"]]
    leaving = {key: out["summary"]["objects"] for key, out in recorded.items() if key not in addons}
    if problems := problems or [*_conflicts(plan, review, answers, leaving)]:
        raise SpecError(problems)
    hidden = {secrets[key] for addon in addons.values() for key in addon.secrets.values() if key in secrets}
    for key in due:
        is_new = key not in recorded and not (plan.existing.initialised and addons[key].comes_with_cluster)
        answer = answers.get(key)
        before, after = (answer["earlier"], answer["summary"]["objects"]) if answer else (None, None)
        review.edits.append(applying(key, before, after, is_new=is_new, secrets=hidden))
    staying = set(review.objects_outside(""))
    for key in sorted({*leaving, *plan.addons.removed}):
        review.edits.append(uninstalling(key, leaving.get(key, {}).keys() - staying, hidden))
    return review


def unapplied_warnings(plan: Plan, review: AddonReview) -> list[str]:
    if plan.layout.spec.kubernetes.wait_for_ready or not (
        due := [key for key in review.due if key in review.recorded or key == MANIFESTS]
    ):
        return []
    return [
        f"{', '.join(due)} may not have been applied, which needs the API. "
        "Set kubernetes.waitForReady: true, or apply it yourself."
    ]


def _ask(name: str, plan: Plan, state: Recorded, review: AddonReview, secrets: Mapping[str, str]) -> dict[str, Answer]:
    """Has the plugin download and render the add-ons, side by side where `after` allows it."""
    addons, version, identity = plan.addons.wanted, plan.layout.spec.kubernetes.version, state.get(IDENTITY, name)
    facts = Facts(identity["clusterId"], identity["account"]) if identity else Facts()
    answers: dict[str, Answer] = {}

    def can_be_asked(addon: Addon) -> bool:
        has_secrets = all(key in secrets for key in addon.secrets.values())
        return addon.field in review.due and has_objects(addon) and has_secrets

    if any(entry["release"] for entry in plan.addons.removed.values()):
        call_plugin(PREVIEW_ADDONS, Questions(questions=[], uninstallsChart=True))
    (order := TopologicalSorter({key: addon.rules["after"] for key, addon in addons.items()})).prepare()
    while ready := order.get_ready():
        questions = {
            key: Question(
                content=content_of(addons[key], facts, secrets, version),
                apis=review.apis_before(addons[key], addons),
                earlier=review.summaries[key],
            )
            for key in ready
            if can_be_asked(addons[key])
        }
        if questions:
            reply = call_plugin(PREVIEW_ADDONS, Questions(questions=list(questions.values()), uninstallsChart=False))
            answers |= zip(questions, reply["answers"], strict=True)
            review.summaries |= {key: answers[key]["summary"] for key in questions}
        order.done(*ready)
    return answers


def _conflicts(
    plan: Plan, review: AddonReview, answers: Mapping[str, Answer], leaving: Mapping[str, Digests]
) -> Iterator[Problem]:
    addons = plan.addons.wanted
    # The user's manifests have always been able to change an object of the CNI or of the cloud controller.
    yield from shared_objects(
        {
            key: summary["objects"]
            for key, summary in review.summaries.items()
            if key == MANIFESTS or not addons[key].comes_with_cluster
        }
    )
    earlier = {**leaving, **{key: answer["earlier"] for key, answer in answers.items()}}
    charts = {key for key, addon in addons.items() if addon.chart} | {
        key for key in leaving if review.recorded[key]["isChart"]
    }
    for key, answer in answers.items():
        for other in (other for other in earlier if other != key and {key, other} & charts):
            moved = [found for found in answer["summary"]["objects"] if found in earlier[other]]
            if moved := [found for found in moved if Key.parse(found).kind not in NEVER_DELETED]:
                message = f"takes {moved[0]} over from {other}, which Helm cannot do in one step"
                yield Problem(key, f"{message}; remove it there, run `up`, and then add it here")
    if CNI in answers:
        before, after = (
            {key for key in keys if key.startswith("DaemonSet.")}
            for keys in (answers[CNI]["earlier"], answers[CNI]["summary"]["objects"])
        )
        if before and not before & after:
            remedy = "change it back, or make a new cluster in another stack"
            yield Problem(CNI, f"is another CNI than the cluster's, as it has no {sorted(before)[0]}; {remedy}")
