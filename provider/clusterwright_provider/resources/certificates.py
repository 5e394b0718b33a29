"""Works out when the cluster's certificates expire from the day each control plane was made, without the API."""

from collections.abc import Mapping
from datetime import UTC, date, datetime, timedelta

from clusterwright.boot.pki import validity
from clusterwright.contract.control_plane import (
    CERTIFICATES,
    CertificatesInputs,
    CertificatesOutputs,
    CertificatesWork,
    Condition,
)
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require
from clusterwright_provider.base.unknown import is_known

KUBEADM_LIFE = timedelta(days=365)
NOTICE = timedelta(days=90)


class Certificates(Resource[CertificatesInputs, CertificatesOutputs, CertificatesWork]):
    contract = CERTIFICATES

    def diff(self, call: Call[CertificatesWork], olds: CertificatesOutputs, news: CertificatesInputs) -> list[str]:
        if changed := changed_keys(olds, news):
            return changed
        condition = _condition(olds["made"], olds["authorityExpires"])
        if condition["reason"] != "Valid":
            call.progress.warn(condition["message"])
        return [] if condition == olds["condition"] else ["condition"]

    def preview(
        self, call: Call[CertificatesWork], olds: CertificatesOutputs | None, news: CertificatesInputs
    ) -> Mapping[str, object]:
        return self.apply(call, olds, news) if is_known([news, call.work]) else news

    def apply(
        self, call: Call[CertificatesWork], olds: CertificatesOutputs | None, news: CertificatesInputs
    ) -> CertificatesOutputs:
        require(call.work, "authority")
        if not news["controlPlanes"]:
            raise Failure("No control plane was made. Remove the cause, and run `pulumi up` again without --target.")
        authority_made, expires = (moment.date().isoformat() for moment in validity(call.work["authority"]))

        def day_made(machine: str, key: str) -> str:
            if olds and olds["controlPlanes"].get(machine) == key:
                return olds["made"][machine]
            # We do not know the age of a machine that is older than this resource. It is no older than its authority.
            return authority_made if not olds and machine in call.work["old"] else _today().isoformat()

        made = {machine: day_made(machine, key) for machine, key in news["controlPlanes"].items()}
        return {**news, "made": made, "authorityExpires": expires, "condition": _condition(made, expires)}


def _condition(made: Mapping[str, str], authority_expires: str) -> Condition:
    day, oldest = min((day, machine) for machine, day in made.items())
    expires, what, remedy = min(
        (date.fromisoformat(day) + KUBEADM_LIFE, f"certificates of {oldest}", "Raise controlPlane.revision"),
        (date.fromisoformat(authority_expires), "certificate authorities", "Make a new cluster"),
    )
    if _today() >= expires:
        renew = "Run `kubeadm certs renew all` on each control plane" if oldest in what else remedy
        status, reason, message = "False", "Expired", f"The {what} expired on {expires}. {renew}."
    elif _today() >= expires - NOTICE:
        status, reason, message = "True", "ExpiringSoon", f"The {what} expire on {expires}. {remedy} before then."
    else:
        status, reason, message = "True", "Valid", f"The first to expire are the {what}, on {expires}."
    return Condition(type="CertificatesValid", status=status, reason=reason, message=message)


def _today() -> date:
    return datetime.now(UTC).date()
