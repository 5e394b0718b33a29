"""Makes an add-on of a `HelmChartProxy`."""

import re

from pydantic import TypeAdapter, ValidationError

from clusterwright.spec.placeholders import CHART_VERSION
from clusterwright.spec.values import Seconds
from clusterwright_cli.convert.addons import products
from clusterwright_cli.convert.addons.candidate import SYSTEM, Candidate
from clusterwright_cli.convert.addons.chart_values import set_values
from clusterwright_cli.convert.addons.template_functions import Partial
from clusterwright_cli.convert.addons.template_syntax import TemplateError
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.entries import Block
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.manifests import name_of

_EXACT_VERSION = re.compile(r"=? *(v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?)")


def chart_name(proxy: Fields) -> str:
    return proxy.at("spec.chartName").peek().rpartition("/")[2]


def chart_addon(draft: Draft, proxy: Fields, facts: Partial) -> Candidate:
    spec, name = proxy.at("spec"), chart_name(proxy)
    product = products.of_chart(name)
    addon = Candidate(spec.at("releaseName").take() or name_of(proxy), [proxy], is_cni=bool(product and product.is_cni))
    addon.block["chart"] = _chart(addon, spec)
    addon.block["namespace"] = spec.at("namespace").take() or "default"
    if addon.is_cni and addon.block["namespace"] == "default":
        addon.block["namespace"] = SYSTEM
        addon.assumptions.append(f".namespace: {SYSTEM}, so that default need not allow privileged pods")
    if addon.is_cni or products.PRIVILEGED_CHARTS.fullmatch(name):
        addon.allow_privileged_pods(addon.block["namespace"])
    if not addon.is_cni and "cni" in name.split("-") and draft.spec["kubernetes"].get("cni") != "none":
        addon.tasks.append(products.MAY_BE_A_CNI)
    if draft.cloud == "aws" and products.CALLS_AWS.search(name):
        addon.tasks.append(products.NEEDS_CREDENTIALS)
    _options(addon, spec)
    try:
        set_values(draft, addon, spec.at("valuesTemplate"), facts)
    except TemplateError as error:
        addon.reason = f"its valuesTemplate {error}; write plain values there, and convert again"
    if name == "coredns" and addon.block["namespace"] == SYSTEM:
        addon.reason = "Clusterwright has CoreDNS itself"
    return addon


def _chart(addon: Candidate, spec: Fields) -> Block:
    for key in ("repoURL", "chartName"):
        if not spec.at(key):
            raise spec.at(key).refusal("is required; add it")
    url, version = spec.at("repoURL"), spec.at("version")
    repository, logins = re.subn("(?<=://).*@", "", url.take())
    folder, _, name = spec.at("chartName").take().rpartition("/")
    repository = f"{repository.rstrip('/')}/{folder}".rstrip("/")
    if logins:
        url.drop_part("its login: a secret is never copied")
    spec.at("credentials").drop("Helm uses the logins of the computer that runs `up`")
    spec.at("tlsConfig").drop("Helm always verifies, with the authorities of the computer that runs `up`")
    if logins or spec.at("credentials"):
        host = repository.partition("://")[2].partition("/")[0]
        command = (
            f"registry login {host}" if repository.startswith("oci:") else f"repo add --username … NAME {repository}"
        )
        addon.tasks.append(f".chart: wherever you run preview and `up`, first log in with `helm {command}`")
    if exact := _EXACT_VERSION.fullmatch(version.take()):
        return {"repository": repository, "name": name, "version": exact[1]}
    version.drop("a chart needs one exact version")
    return {"repository": repository, "name": name, "version": CHART_VERSION}


def _options(addon: Candidate, spec: Fields) -> None:
    options, strategy = spec.at("options"), spec.at("reconcileStrategy")
    strategy.take_if("Continuous")
    if strategy.peek() == "InstallOnce":
        strategy.drop("an add-on is upgraded when it changes, and uninstalled when it is removed")
    options.at("install.createNamespace").take_if("true")
    options.at("upgrade.resetValues").take_if("true")
    if options.at("wait") and not options.at("wait").take_flag() and not options.at("atomic").is_true:
        addon.block["wait"] = False
    else:
        options.at("waitForJobs").take_if("true")
    if timeout := options.at("timeout"):
        try:
            TypeAdapter(Seconds).validate_python(timeout.take())
            addon.block["timeout"] = timeout.peek()
        except ValidationError:
            timeout.drop("it must be above zero, in whole hours, minutes and seconds")
