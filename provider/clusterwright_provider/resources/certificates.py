"""Tells when the cluster's certificates expire, from when each control plane was made. It needs no API."""

from datetime import UTC, date, datetime, timedelta

from clusterwright.boot.pki import validity
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Errand, Values, require
from clusterwright_provider.base.unknown import is_known

KUBEADM_LIFE = timedelta(days=365)
NOTICE = timedelta(days=90)


class Certificates(Errand):
    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        if changed := super().diff(call, olds, news):
            return changed
        condition = condition_of(olds, _today())
        if condition["reason"] != "Valid":
            call.progress.warn(condition["message"])
        return [] if condition == olds["condition"] else ["condition"]

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        return self._outputs(call, olds, news) if is_known([news, self._work.get(call.urn, {})]) else news

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        return self._outputs(call, olds, news)

    def _outputs(self, call: Call, olds: Values, news: Values) -> Values:
        work = self._work[call.urn]
        require(work, "authority")
        if not news["controlPlanes"]:
            raise Failure("No control plane was made. Remove the cause, and run `pulumi up` again without --target.")
        founded, expires = (moment.date().isoformat() for moment in validity(work["authority"]))
        # A machine from before this record is no older than its authority.
        made = {
            machine: olds["made"][machine]
            if olds and olds["controlPlanes"].get(machine) == key
            else (founded if not olds and machine in work["old"] else _today().isoformat())
            for machine, key in news["controlPlanes"].items()
        }
        record = {"made": made, "authorityExpires": expires}
        return news | record | {"condition": condition_of(record, _today())}


def condition_of(record: Values, today: date) -> dict[str, str]:
    made, machine = min((day, machine) for machine, day in record["made"].items())
    expires, what, remedy = min(
        (date.fromisoformat(made) + KUBEADM_LIFE, f"certificates of {machine}", "Raise controlPlane.revision"),
        (date.fromisoformat(record["authorityExpires"]), "certificate authorities", "Make a new cluster"),
    )
    if today >= expires:
        renew = "Run `kubeadm certs renew all` on each control plane" if machine in what else remedy
        row = ("False", "Expired", f"The {what} expired on {expires}. {renew}.")
    elif today >= expires - NOTICE:
        row = ("True", "ExpiringSoon", f"The {what} expire on {expires}. {remedy} before then.")
    else:
        row = ("True", "Valid", f"The first to expire are the {what}, on {expires}.")
    return dict(zip(("type", "status", "reason", "message"), ("CertificatesValid", *row), strict=True))


def _today() -> date:
    return datetime.now(UTC).date()
