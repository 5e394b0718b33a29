"""The fields of KubeletConfiguration, up to Kubernetes 1.37.

A kubelet ignores a misspelt field, and does not start with a value of the wrong type, so both are found here.
"""

import difflib
import json
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, PlainValidator, ValidationError

from clusterwright.spec.values import flag, matching, text, whole_number

_Check = Callable[[Any], Any]
_REFUSED = {
    "apiVersion": "remove it",
    "kind": "remove it",
    "providerID": "remove it",
    "registerWithTaints": "use taints",
}
_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SIGNALS = (
    *("memory.available", "allocatableMemory.available", "pid.available"),
    *(f"{disk}fs.{what}" for disk in ("node", "image", "container") for what in ("available", "inodesFree")),
)
_DURATION = matching(r"([0-9]+(\.[0-9]+)?(ns|us|ms|s|m|h))+|0", "must be a duration with its unit, such as 30s or 2h")


def _number(value: Any) -> float:
    return float(matching(r"[0-9]+(\.[0-9]+)?", "must be a number, such as 0.9")(str(value)))


def _integer(value: Any) -> int:
    return -whole_number(0, 1000)(str(value)[1:]) if str(value).startswith("-") else whole_number(0, 2**31 - 1)(value)


def _quantity(value: Any) -> str:
    """Half a processor may be written as 0.5."""
    return str(value) if isinstance(value, float) else text(value)


def _amounts(names: Sequence[str], *, takes_shares: bool) -> _Check:
    units, example = ("|%", "10%") if takes_shares else ("", "500m")
    amount = matching(rf"[0-9]+(\.[0-9]+)?(m|k|[MGTP]|[KMGTP]i{units})?", f"must hold amounts such as 1Gi or {example}")

    def validate(value: Any) -> dict[str, Any]:
        amounts: dict[str, Any] = _map_of(lambda item: amount(_quantity(item)))(value)
        if unknown := amounts.keys() - set(names):
            raise ValueError(f"cannot hold {min(unknown)}; use {', '.join(names)}")
        if slip := next((key for key in amounts if key != "cpu" and amounts[key].endswith("m")), None):
            raise ValueError(f"has {slip} in thousandths, which is what `m` means; write {amounts[slip][:-1]}Mi")
        return amounts

    return validate


def seconds_in(duration: str) -> float:
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall("([0-9.]+)([a-z]+)", duration))


# The keys further down whose values are not text.
_INNER: dict[str, _Check] = {
    **dict.fromkeys(("enabled", "splitStream"), flag),
    **dict.fromkeys(("verbosity", "idsPerPod", "samplingRatePerMillion", "numaNode"), _integer),
    **dict.fromkeys(("priority", "shutdownGracePeriodSeconds"), _integer),
}


def _data(value: Any) -> Any:
    if isinstance(value, dict):
        return {text(key): _INNER.get(key, _data)(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_data, value)]
    if value is None:
        raise ValueError("has a key with no value; give it one, or remove the key")
    return value if isinstance(value, int | float) else text(value)


def _map_of(check: _Check) -> _Check:
    def validate(value: Any) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise ValueError("must be a map of keys and values")
        return {key: check(item) for key, item in _data(value).items()}

    return validate


def _list_of(check: _Check) -> _Check:
    def validate(value: Any) -> list[Any]:
        if not isinstance(value, list | tuple):
            raise ValueError("must be a list, as in [a, b]")
        return [*map(check, value)]

    return validate


_BY_TYPE: dict[_Check, str] = {
    flag: """cgroupsPerQOS cpuCFSQuota enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
        enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler enableSystemLogQuery
        failCgroupV1 failSwapOn kernelMemcgNotification localStorageCapacityIsolation makeIPTablesUtilChains
        mergeDefaultEvictionSettings protectKernelDefaults registerNode rotateCertificates runOnce seccompDefault
        serializeImagePulls serverTLSBootstrap singleProcessOOMKill""",
    _integer: """eventBurst eventRecordQPS evictionMaxPodGracePeriod healthzPort imageGCHighThresholdPercent
        imageGCLowThresholdPercent iptablesDropBit iptablesMasqueradeBit kubeAPIBurst kubeAPIQPS maxOpenFiles maxPods
        nodeStatusMaxImages oomScoreAdj podPidsLimit podsPerCore port readOnlyPort registryBurst registryPullQPS""",
    whole_number(2, 2**31 - 1): "containerLogMaxFiles",
    whole_number(1, 2**31 - 1): "containerLogMaxWorkers maxParallelImagePulls nodeLeaseDurationSeconds",
    _number: "memoryThrottlingFactor",
    _DURATION: """containerLogMonitorInterval cpuCFSQuotaPeriod cpuManagerReconcilePeriod
        evictionPressureTransitionPeriod fileCheckFrequency httpCheckFrequency imageMaximumGCAge imageMinimumGCAge
        nodeStatusReportFrequency nodeStatusUpdateFrequency runtimeRequestTimeout shutdownGracePeriod
        shutdownGracePeriodCriticalPods streamingConnectionIdleTimeout syncFrequency volumeStatsAggPeriod""",
    text: """address cgroupDriver cgroupRoot clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxSize
        containerRuntimeEndpoint contentType cpuManagerPolicy hairpinMode healthzBindAddress
        imagePullCredentialsVerificationPolicy imageServiceEndpoint kubeReservedCgroup kubeletCgroups
        memoryManagerPolicy memoryReservationPolicy podCIDR podLogsDir reservedSystemCPUs resolvConf
        showHiddenMetricsForVersion staticPodPath staticPodURL systemCgroups systemReservedCgroup tlsCertFile
        tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerScope volumePluginDir""",
    _amounts(("cpu", "memory", "ephemeral-storage", "pid"), takes_shares=False): "kubeReserved systemReserved",
    _amounts(_SIGNALS, takes_shares=True): "evictionHard evictionMinimumReclaim evictionSoft",
    _map_of(_DURATION): "evictionSoftGracePeriod",
    _map_of(_quantity): "cpuManagerPolicyOptions defaultPodSysctls qosReserved topologyManagerPolicyOptions",
    _map_of(flag): "featureGates",
    _map_of(_data): """authentication authorization crashLoopBackOff logging memorySwap staticPodURLHeader tracing
        userNamespaces""",
    _list_of(text): """allowedUnsafeSysctls clusterDNS enforceNodeAllocatable preloadedImagesVerificationAllowlist
        tlsCipherSuites""",
    _list_of(_data): "reservedMemory shutdownGracePeriodByPodPriority tlsCurvePreferences",
}
FIELDS = {name: check for check, names in _BY_TYPE.items() for name in names.split()}


def _checked(name: str, value: Any) -> Any:
    """A field that is like none that we know may belong to a newer Kubernetes, and is only warned of."""
    if name in _REFUSED:
        raise ValueError(f"Clusterwright sets this field; {_REFUSED[name]}")
    known = {field.lower(): field for field in FIELDS}
    if name not in FIELDS and (close := difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.85)):
        raise ValueError(f"is not a field of KubeletConfiguration; did you mean {known[close[0]]}?")
    return FIELDS.get(name, _data)(value)


def _settings(fields: dict[str, Any]) -> dict[str, Any]:
    checked, errors = {}, list[Any]()
    for name, value in fields.items():
        try:
            checked[name] = _checked(name, value)
        except ValueError as error:
            errors.append({"type": "value_error", "loc": (name,), "input": value, "ctx": {"error": error}})
    if errors:
        raise ValidationError.from_exception_data("kubelet", errors)
    return checked


def as_flag_value(value: Any) -> str:
    return (
        ",".join(map(str, value)) if isinstance(value, list) else value if isinstance(value, str) else json.dumps(value)
    )


_FieldName = Annotated[str, PlainValidator(matching(r"[A-Za-z][\w-]*", "must be a field's name, such as maxPods"))]
KubeletSettings = Annotated[dict[_FieldName, Any], AfterValidator(_settings)]
