"""Talks to a running sandbox."""

import difflib
import json
import os
import urllib.error
import urllib.request
from collections.abc import Mapping
from typing import Any

from clusterwright_sandbox import BadRequest, SandboxError
from clusterwright_sandbox.boot.wanted import Balancer, Machine, Wanted

URL_VARIABLE = "CLUSTERWRIGHT_SANDBOX"  # one URL for each emulator
MACHINES_VARIABLE = "CLUSTERWRIGHT_MACHINES"  # with --boot: a folder for each machine, which holds its /var
CONTROL_PATH = "/_sandbox/"


class Control:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self._ironic = environment.get("OS_ENDPOINT")
        self.urls = environment.get(URL_VARIABLE, "").split()
        if not self.urls or not all(url.startswith("http://127.0.0.1:") for url in self.urls):
            raise SandboxError("This works only inside a sandbox. Start one with `clusterwright sandbox run`.")

    def inventory(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for url in self.urls:
            for kind, ids in _ask(url, "inventory").items():
                found.setdefault(kind, []).extend(ids)
        return dict(sorted(found.items()))

    def fault(self, operation: str, mode: str, times: int = 1, seconds: float | None = None, skip: int = 0) -> None:
        """Arms it in each cloud that has this operation and this mode, to begin after `skip` more calls."""
        known = {url: _ask(url, "operations") for url in self.urls}
        if not (urls := [url for url in self.urls if operation in known[url]]):
            names = {name.lower(): name for names in known.values() for name in names}
            close = difflib.get_close_matches(operation.lower(), names, n=1) or ["createvpc"]
            raise BadRequest(f"The sandbox has no operation {operation}; did you mean {names[close[0]]}?")
        refusals = []
        for url in urls:
            try:
                _ask(
                    url,
                    "fault",
                    {"operation": operation, "mode": mode, "times": times, "seconds": seconds, "skip": skip},
                )
            except BadRequest as refusal:
                refusals.append(refusal)
        if len(refusals) == len(urls):
            raise refusals[-1]

    @property
    def metal_url(self) -> str:
        if self._ironic is None or self._ironic not in self.urls:
            raise SandboxError("This sandbox has no bare metal. Start one with `sandbox run --cloud metal`.")
        return self._ironic

    def hosts(self) -> dict[str, dict[str, Any]]:
        """By name, each bare-metal host's power, what is on its disk, and all that was done to it."""
        return dict(_ask(self.metal_url, "hosts"))

    def wanted(self) -> Wanted:
        """The machines that would be running, and the balancers before them."""
        replies = [_ask(url, "wanted") for url in self.urls]
        return Wanted(
            [Machine(**machine) for reply in replies for machine in reply["machines"]],
            [
                Balancer(b["host"], b["port"], [*map(tuple, b["targets"])])
                for reply in replies
                for b in reply["balancers"]
            ],
        )

    def calls(self) -> list[dict[str, Any]]:
        """Every call so far: its service, operation, parameters, and the fault that it met."""
        return [call for url in self.urls for call in _ask(url, "calls")]


def _ask(url: str, what: str, body: object = None) -> Any:
    # A body that nothing reads may arrive after the reply is sent, and the reset would cut a long reply short.
    request = urllib.request.Request(url + CONTROL_PATH + what, None if body is None else json.dumps(body).encode())
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        raise BadRequest(error.read().decode()) from None
    except OSError:
        raise SandboxError(f"The sandbox at {url} does not answer. Start a new one.") from None
