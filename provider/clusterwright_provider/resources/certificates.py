"""The `CertificatesValid` condition. `up` reads what the API servers present, and a preview goes by the last `up`."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from clusterwright.boot.pki import KUBEADM_LIFE, ROLL_BEFORE_EXPIRY, validity
from clusterwright.contract.backups import Condition
from clusterwright.contract.control_plane import (
    CERTIFICATES,
    READ_CERTIFICATES,
    ApiServers,
    CertificatesInputs,
    CertificatesOutputs,
    CertificatesWork,
    ServedCertificates,
)
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Function, Resource, changed_keys, require
from clusterwright_provider.base.unknown import is_known

NOTICE = timedelta(days=90)
_LATE_SHARE = 6  # A machine renews when a third of the lifetime is left, so with a sixth left it has failed to.
_BY_HAND = "Run `kubeadm certs renew all` on each control plane, and reboot it"


class _Expiry(NamedTuple):
    moment: datetime
    what: str
    is_near: bool
    remedy: str


class Certificates(Resource[CertificatesInputs, CertificatesOutputs, CertificatesWork]):
    contract = CERTIFICATES

    def __init__(self) -> None:
        self._read: dict[str, Mapping[str, str]] = {}  # by URN, so that one run asks the machines once

    def diff(self, call: Call[CertificatesWork], olds: CertificatesOutputs, news: CertificatesInputs) -> list[str]:
        if changed := changed_keys(olds, news):
            return changed
        now = self._outputs(call, olds, news, olds["made"], olds["authorityExpires"])
        if not (changed := changed_keys(olds, now)):
            _warn_of(call, now)
        return changed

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
            return authority_made if not olds and machine in call.work["old"] else _now().date().isoformat()

        made = {machine: day_made(machine, key) for machine, key in news["controlPlanes"].items()}
        _warn_of(call, outputs := self._outputs(call, olds, news, made, expires))
        return outputs

    def _outputs(
        self,
        call: Call[CertificatesWork],
        olds: CertificatesOutputs | None,
        news: CertificatesInputs,
        made: dict[str, str],
        authority_expires: str,
    ) -> CertificatesOutputs:
        if call.urn not in self._read:
            servers = call.work.get("servers")
            self._read[call.urn] = _read(servers)["expire"] if servers and is_known(servers) else {}
        same = dict(olds["controlPlanes"].items() & news["controlPlanes"].items()) if olds else {}
        known = {
            machine: moment for machine, moment in (olds.get("served", {}) if olds else {}).items() if machine in same
        }
        return _judged(news, made, {**known, **self._read[call.urn]}, authority_expires)


def condition_at_present(
    recorded: CertificatesOutputs | None, served: Mapping[str, str], authority_expires: str
) -> Condition:
    """For `status`. A state without this resource is from before control planes renewed their own certificates."""
    inputs = recorded or CertificatesInputs(controlPlanes={}, withoutRenewal=list(served))
    made = recorded["made"] if recorded else dict.fromkeys(served, "")
    known = recorded.get("served", {}) if recorded else {}
    return _judged(inputs, made, {**known, **served}, authority_expires)["condition"]


def _judged(
    inputs: CertificatesInputs, made: dict[str, str], expiries: Mapping[str, str], authority_expires: str
) -> CertificatesOutputs:
    older, margin = inputs.get("withoutRenewal", ()), timedelta(seconds=inputs.get("lifetimeSeconds", 0) / _LATE_SHARE)
    served = {
        machine: moment
        for machine, moment in expiries.items()
        if machine in older or datetime.fromisoformat(moment) - _now() < margin
    }
    condition = _condition(list(_expiries(inputs, made, served, authority_expires)), renews=not older)
    return {**inputs, "made": made, "served": served, "authorityExpires": authority_expires, "condition": condition}


def _expiries(
    inputs: CertificatesInputs, made: Mapping[str, str], served: Mapping[str, str], authority_expires: str
) -> Iterator[_Expiry]:
    moment = _moment(authority_expires)
    yield _Expiry(moment, "certificate authorities", moment - _now() <= NOTICE, "Make a new cluster before then")
    for machine in made:
        what = f"certificates of {machine}"
        if machine in inputs.get("withoutRenewal", ()):
            moment = _moment(served[machine]) if machine in served else _moment(made[machine]) + KUBEADM_LIFE
            remedy = (
                f"`up` rolls it in the last {ROLL_BEFORE_EXPIRY.days} days, if the cluster can roll. "
                "To do so now, raise controlPlane.revision"
            )
            yield _Expiry(moment, what, moment - _now() <= NOTICE, remedy)
        elif machine in served:
            remedy = "It has failed to renew them: see `journalctl -u clusterwright-renew` on it"
            yield _Expiry(_moment(served[machine]), what, True, remedy)


def _condition(expiries: list[_Expiry], *, renews: bool) -> Condition:
    first = min(expiries)
    day = first.moment.date()
    if _now() >= first.moment:
        remedy = _BY_HAND if first.what.startswith("certificates of") else "Make a new cluster"
        status, reason, message = "False", "Expired", f"The {first.what} expired on {day}. {remedy}."
    elif first.is_near:
        status, reason, message = "True", "ExpiringSoon", f"The {first.what} expire on {day}. {first.remedy}."
    elif renews:
        status, reason, message = (
            "True",
            "Valid",
            f"The control planes renew their own. The {first.what} expire on {day}.",
        )
    else:
        status, reason, message = "True", "Valid", f"The first to expire are the {first.what}, on {day}."
    return Condition(type="CertificatesValid", status=status, reason=reason, message=message)


def _warn_of(call: Call[CertificatesWork], outputs: CertificatesOutputs) -> None:
    if outputs["condition"]["reason"] != "Valid":
        call.progress.warn(outputs["condition"]["message"])


def _moment(text: str) -> datetime:
    """Reads a day or a time."""
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def _now() -> datetime:
    return datetime.now(UTC)


def _read(servers: ApiServers) -> ServedCertificates:
    from clusterwright_provider.kubernetes.served_certificates import served_expiries  # It is slow to import.

    return ServedCertificates(expire=served_expiries(servers))


READ = Function(READ_CERTIFICATES, _read)
