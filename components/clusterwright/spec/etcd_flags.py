"""etcd's flags that would lose data, or undo what kubeadm, a roll or a backup relies on."""

from clusterwright.spec.findings import AnySpec, Findings
from clusterwright.spec.flag_rules import Rule, always, broken_rules, cipher_names, is_false, lacks
from clusterwright.spec.flags import as_read
from clusterwright.spec.problems import Problem

_FIELD = "kubernetes.etcdArgs"
_OF_ONE_MEMBER = (
    *("name", "advertise-client-urls", "listen-client-urls", "listen-client-http-urls", "listen-peer-urls"),
    *("initial-advertise-peer-urls", "initial-cluster", "initial-cluster-state", "discovery", "discovery-srv"),
)
_KEYS = tuple(f"{side}{name}" for side in ("", "peer-") for name in ("cert-file", "key-file", "trusted-ca-file"))
_METRICS = tuple(f"http://{address}:2381" for address in ("127.0.0.1", "0.0.0.0", "localhost"))
_WHOLE_NUMBERS = (
    "quota-backend-bytes",
    "heartbeat-interval",
    "election-timeout",
    "snapshot-count",
    "max-request-bytes",
)
_LARGEST_ADVISED_QUOTA, _LONGEST_ELECTION_MS = 8 * 1024**3, 50_000


def _refused(flags: tuple[str, ...], harm: str, remedy: str = "remove this flag") -> list[Rule]:
    return [Rule(flag, always, harm, remedy, is_fatal=True) for flag in flags]


_RULES = [
    *_refused(("unsafe-no-sync",), "loses or corrupts data when a machine loses power"),
    *_refused(("force-new-cluster",), "splits the cluster at each start", "remove this flag, and use backup.restore"),
    *_refused(_OF_ONE_MEMBER, "is set for each member as it joins"),
    *_refused(_KEYS, "replaces the certificates by which members and clients know each other"),
    *_refused(("data-dir", "wal-dir"), "names a folder that is lost with etcd's pod", "mount a disk at /var/lib/etcd"),
    *_refused(("config-file",), "makes etcd ignore every other flag"),
    *(
        Rule(flag, is_false, "lets whoever reaches etcd change all of the cluster's data", is_fatal=True)
        for flag in ("client-cert-auth", "peer-client-cert-auth")
    ),
    cipher_names("cipher-suites"),
    Rule("enable-grpc-gateway", is_false, "shuts out rolls and backups, which call that gateway", is_fatal=True),
    Rule("listen-metrics-urls", lacks(*_METRICS), "fails kubeadm's probes", f"include {_METRICS[1]}", is_fatal=True),
    Rule(
        "listen-metrics-urls",
        lambda value: sum(url.endswith(":2381") for url in value.split(",")) > 1 and _METRICS[1] in value,
        "listens on one port twice, so etcd would not start",
        f"write only {_METRICS[1]}",
        is_fatal=True,
    ),
    *(
        Rule(flag, lambda value: not value.isdecimal(), "is no number to etcd", "write only digits", is_fatal=True)
        for flag in _WHOLE_NUMBERS
    ),
    Rule(
        "quota-backend-bytes",
        lambda value: float(value) > _LARGEST_ADVISED_QUOTA,
        "is above the 8 GiB that etcd's makers advise",
        f"use at most {_LARGEST_ADVISED_QUOTA}",
    ),
]


def etcd_flags(spec: AnySpec) -> Findings:
    flags = spec.kubernetes.etcd_args
    yield from broken_rules(_FIELD, flags, _RULES)
    for name in (name for name in flags if "_" in name):
        yield Problem(f"{_FIELD}.{name}", f"is unknown to etcd; write {name.replace('_', '-')}")
    beat, election = (
        as_read(flags).get(*flag) for flag in (("heartbeat-interval", "100"), ("election-timeout", "1000"))
    )
    if beat.isdecimal() and election.isdecimal() and not 0 < 5 * float(beat) <= float(election) <= _LONGEST_ELECTION_MS:
        message = f"stops etcd; use from five times heartbeat-interval ({beat}) to {_LONGEST_ELECTION_MS}"
        yield Problem(f"{_FIELD}.election-timeout", message, election)
