"""Paths of a control plane that one of its programs must see."""

import re
from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from clusterwright.spec.base import Model
from clusterwright.spec.values import Flag, text


def _path(value: Any) -> str:
    path = text(value).removesuffix("/")
    if not re.fullmatch(r"(/[^/\n:]{1,255}){1,100}", path) or {".", ".."} & set(path.split("/")):
        raise ValueError("must be the absolute path of a folder or a file, such as /etc/site")
    return path


class Mount(Model):
    path: Annotated[str, PlainValidator(_path)]
    """The folder or file as the component sees it. A path that the machine lacks is made as an empty folder."""
    host_path: Annotated[str | None, PlainValidator(_path)] = None
    """Where it is on the machine. Defaults to `path`."""
    read_only: Flag = True
    """Whether the component may only read it."""
    component: Literal["apiServer", "controllerManager", "scheduler"] = "apiServer"
    """The program that gets it."""

    @property
    def source(self) -> str:
        return self.host_path or self.path
