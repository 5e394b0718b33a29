"""Installs, upgrades and uninstalls a Helm release, whatever an interrupted run has left of it."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from clusterwright.addons.objects import keyed
from clusterwright.contract.addons import Rules
from clusterwright_provider.addons.charts import Rendered, named_objects
from clusterwright_provider.addons.helm import Helm, HelmError, major_version
from clusterwright_provider.addons.inventory import managers_of
from clusterwright_provider.addons.session import CORRECT_IT, Session
from clusterwright_provider.addons.troubles import stop_if_hopeless
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.kubernetes.api import Item

_OURS = "clusterwright/addon"  # a label on each revision that we have made
_GRACE_SECONDS = 30  # Helm gets this long after its own timeout to say what it waited for.
_MOST_REVISIONS = 10


class Release:
    def __init__(self, session: Session, helm: Helm, name: str, namespace: str) -> None:
        self._session, self._helm, self._name, self._namespace = session, helm, name, namespace
        self._secrets, self._where = f"/api/v1/namespaces/{namespace}/secrets", f"--namespace={namespace}"

    def is_foreign(self) -> bool:
        """Helm carries a release's labels over, so it stays ours if someone upgrades it or rolls it back by hand."""
        revisions = self._revisions()
        return bool(revisions) and not any(_OURS in revision["labels"] for revision in revisions)

    def upgrade(self, rendered: Rendered, values: str, rules: Rules, objects: Mapping[str, Item]) -> None:
        self._clear_interrupted()
        flags = [f"--labels={_OURS}={self._name}", f"--history-max={_MOST_REVISIONS}", "--skip-crds", "--reset-values"]
        flags += ["--wait", "--wait-for-jobs"] if rules["waits"] else []
        flags += ["--force-conflicts"] if major_version() > 3 else []  # The spec wins over an edit by hand.

        def watch() -> None:
            with suppress(NotYet):
                stop_if_hopeless(self._session.api, objects)

        self._run(
            "upgrade" if self._revisions() else "install",
            "upgrade",
            "--install",
            *rendered.arguments,
            *flags,
            *self._helm.post_renderer(),
            typed=values,
            watch=watch,
        )

    def uninstall(self) -> None:
        if self._revisions():
            self._run("uninstall", "uninstall", self._name, self._where, "--wait")

    def keys(self) -> list[str]:
        """Returns what the release really has. That can differ from a preview, which sees no cluster."""
        texts = [self._helm.run("get", part, self._name, self._where) for part in ("manifest", "hooks")]
        return [
            str(key)
            for key, _ in keyed([i for text in texts for i in named_objects(text, self._name)], self._namespace)
        ]

    def made(self, _: str, live: Item) -> bool:
        """Helm writes its release into each object, except into a hook."""
        notes = live["metadata"].get("annotations", {})
        owner = notes.get("meta.helm.sh/release-name"), notes.get("meta.helm.sh/release-namespace")
        is_hook = "helm.sh/hook" in notes and owner == (None, None)
        return "helm" in managers_of(live) and (is_hook or owner == (self._name, self._namespace))

    def _revisions(self) -> list[Item]:
        """Returns the metadata of each revision, the oldest first."""
        listing = partial(self._session.api.list_all, self._secrets, label_selector=f"owner=helm,name={self._name}")
        return sorted(
            (item["metadata"] for item in self._session.poll(listing)), key=lambda m: int(m["labels"]["version"])
        )

    def _clear_interrupted(self) -> None:
        """Helm refuses to go on from a revision that is still pending, which is what a killed run leaves.

        A release that has never worked is forgotten altogether, so that its install hooks run. Helm takes its objects
        over again.
        """
        if (revisions := self._revisions()) and revisions[-1]["labels"]["status"] in ("uninstalling", "uninstalled"):
            self.uninstall()
            return
        has_worked = any(revision["labels"]["status"] in ("deployed", "superseded") for revision in revisions)
        for revision in revisions:
            if not has_worked or revision["labels"]["status"].startswith("pending-"):
                self._session.poll(partial(self._session.api.find, f"{self._secrets}/{revision['name']}", "DELETE"))

    def _run(self, verb: str, *arguments: str, typed: str = "", watch: Callable[[], None] = lambda: None) -> None:
        progress, deadline = self._session.progress, self._session.wait.deadline
        seconds = max(round(deadline - time.monotonic()), 1)

        def meanwhile() -> None:
            progress.pause(0, f"Helm to {verb} the release {self._namespace}/{self._name}", deadline)
            watch()

        try:
            self._helm.run(
                *arguments, f"--timeout={seconds}s", typed=typed, seconds=seconds + _GRACE_SECONDS, meanwhile=meanwhile
            )
        except HelmError as error:
            raise Failure(f"Helm could not {verb} it. {error}.\n{CORRECT_IT}") from None
