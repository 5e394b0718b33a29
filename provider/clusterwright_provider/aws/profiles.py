"""Reads AWS's shared files as the AWS provider does: there may be several of each kind, and the later ones win."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from botocore.configloader import load_config, raw_config_parse
from botocore.exceptions import ConfigNotFound

Profiles = Mapping[str, Mapping[str, Any]]


class SharedFiles:
    def __init__(self, config_files: Sequence[str], credentials_files: Sequence[str]) -> None:
        configs = dict(_read(config_files, load_config))
        self._configs: Mapping[str, Profiles] = {path: config["profiles"] for path, config in configs.items()}
        self._credentials: Mapping[str, Profiles] = dict(_read(credentials_files, raw_config_parse))
        self.merged: dict[str, Any] = {"profiles": {}}  # in the form of botocore's `Session.full_config`
        for config in [*configs.values(), *({"profiles": found} for found in self._credentials.values())]:
            for kind, sections in config.items():
                if kind in ("profiles", "sso_sessions", "services"):
                    for name, section in sections.items():
                        self.merged.setdefault(kind, {}).setdefault(name, {}).update(section)

    def chain(self, profile: str) -> list[str]:
        """Returns the profile, its `source_profile`, and so on. The last one supplies the first credentials."""
        names: list[str] = []
        while profile in self.merged["profiles"] and profile not in names:
            names.append(profile)
            profile = self.merged["profiles"][profile].get("source_profile", "")
        return names

    def with_keys_for(self, profile: str) -> tuple[str, str]:
        """Returns the config file and the credentials file that hold the keys with which the profile's chain begins.

        botocore takes keys from only one file of each kind.
        """
        chain = self.chain(profile)

        def holder(files: Mapping[str, Profiles]) -> str:
            holders = (
                path
                for name in chain[1:] or chain
                for path in reversed(list(files))
                if "aws_access_key_id" in files[path].get(name, ())
            )
            return next(holders, os.devnull)

        return holder(self._configs), holder(self._credentials)


def _read(paths: Sequence[str], parse: Callable[[str], Any]) -> Iterator[tuple[str, Any]]:
    for path in paths:
        try:
            yield path, parse(path)
        except ConfigNotFound:  # The AWS provider also passes over a file that does not exist.
            continue
