"""A stack file's contents at one commit."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from clusterwright.spec import MetalCluster, Problem, Spec, SpecError, parse_spec
from clusterwright.spec.hardening import Audit
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import decode_cluster, stack_file_of
from clusterwright.spec.yaml_text import load_yaml
from clusterwright_cli.ci.spec_edit import charts_with_secrets


@dataclass(frozen=True)
class StackText:
    top: Mapping[Any, object]  # the top-level keys other than `config`, such as the secrets provider
    config: Mapping[Any, object]  # the keys under `config` other than the spec
    cluster: str  # the spec, as JSON
    spec: Spec

    @classmethod
    def read(cls, content: bytes, path: str, *, is_older: bool = False) -> Self:
        """Parses a stack file, and raises SpecError if it is not valid."""
        document = load_yaml(content, path)
        stack = stack_file_of(document, path)
        assert isinstance(document, dict)
        if not stack.is_readable:
            raise SpecError([Problem(CONFIG_KEY, "holds an encrypted value; move that to a key of its own")])
        try:
            cluster = json.dumps(stack.cluster)
        except (TypeError, RecursionError):
            raise SpecError(
                [Problem(CONFIG_KEY, "holds a value that JSON cannot represent; remove its !!tag")]
            ) from None
        return cls(
            {key: value for key, value in document.items() if key != "config"},
            {key: value for key, value in document["config"].items() if key != CONFIG_KEY},
            cluster,
            parse_spec(decode_cluster(cluster), is_older=is_older),
        )

    def named_files(self) -> Iterator[str]:
        yield from (entry for entry in self.spec.kubernetes.manifests if isinstance(entry, str))
        # A chart could print the secrets among its values, so nothing is taken from a pull request for one with any.
        for addon in (addon for name, addon in self.spec.addons.items() if name not in charts_with_secrets(self.spec)):
            named = (addon.manifest, addon.values_file)
            yield from (path for path in named if isinstance(path, str) and path.endswith((".yaml", ".yml", ".json")))
        if isinstance(audit := self.spec.kubernetes.audit, Audit) and audit.policy is not None:
            yield audit.policy
        if isinstance(self.spec, MetalCluster):
            yield from (host.network_data for host in self.spec.metal.hosts.values() if host.network_data is not None)

    def with_spec_of(self, other: Self, moved: Mapping[str, str]) -> str:
        """Returns this file's text with the spec of `other`, in which file paths are replaced as `moved` says.

        The spec is written as a string of JSON. The engine then hands over exactly what was checked here, and
        decrypts nothing in it.
        """
        cluster = json.loads(other.cluster)
        if manifests := cluster["kubernetes"].get("manifests"):
            manifests[:] = [moved.get(entry, entry) if isinstance(entry, str) else entry for entry in manifests]
        if isinstance(audit := cluster["kubernetes"].get("audit"), dict) and audit.get("policy") in moved:
            audit["policy"] = moved[audit["policy"]]
        for name, addon in cluster.get("addons", {}).items():
            for key in ("manifest", "valuesFile") if name not in charts_with_secrets(other.spec) else ():
                if isinstance(addon.get(key), str) and addon[key] in moved:
                    addon[key] = moved[addon[key]]
        for host in cluster.get("metal", {}).get("hosts", {}).values():
            if host.get("networkData") in moved:
                host["networkData"] = moved[host["networkData"]]
        document = {**self.top, "config": {**self.config, CONFIG_KEY: json.dumps(cluster)}}
        return json.dumps(document, ensure_ascii=False, indent=1) + "\n"
