"""One instance's boot payload. It stays in state after the machine has deleted the secret, and never holds the text."""

from typing import TYPE_CHECKING

from clusterwright_provider.base.progress import Wait
from clusterwright_provider.base.resource import Call, Errand, Replacement, Values, require
from clusterwright_provider.clouds.backends import check_account

if TYPE_CHECKING:
    from clusterwright_provider.aws.payloads import Payload

_WRITE_SECONDS = 5 * 60


class BootPayload(Errand):
    irreplaceable = (
        "A machine reads its boot payload only once. For a new machine, raise this one's number under `replace`."
    )

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "scope", "instanceId", "work")
        return super().check(call, olds, news)

    def replacement(self, call: Call, olds: Values, news: Values) -> Replacement | None:
        return Replacement(["instanceId"]) if olds["instanceId"] != news["instanceId"] else None

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        from clusterwright_provider.aws.payloads import payload_policy

        if olds:
            return olds | news
        work, payload, arn = self._work[call.urn], _payload(news), ""
        payload.require_machine()
        if work["text"]:
            if work["emptySecret"]:  # the engine deletes that at the end of the run, with whatever it then holds
                payload.discard(work["emptySecret"])
            policy = payload_policy(work["roleArn"], work["instanceArn"])
            wait = Wait(call.progress, call.timeout or _WRITE_SECONDS)
            arn = payload.write(work["text"], policy, work["tags"], wait)
        else:
            payload.leave_receipt()
        # Until it had its receipt, a run on another copy of the state could take the instance for a stray.
        payload.require_machine()
        return news | {"secretArn": arn}

    def delete(self, call: Call, state: Values) -> None:
        if state["secretArn"]:
            check_account(state["scope"])
            _payload(state).discard(state["secretArn"])


def _payload(values: Values) -> "Payload":
    from clusterwright_provider.aws.api import aws_api
    from clusterwright_provider.aws.payloads import Payload

    return Payload(aws_api(values["scope"]["region"]), values["scope"]["clusterId"], values["instanceId"])
