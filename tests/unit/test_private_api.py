"""Only one module of the program may use Pulumi's private API. Ruff checks imports, and this checks method calls."""

import ast

from tests.support.project import REPOSITORY

PRIVATE_METHODS = {"future", "is_known", "is_secret", "resources", "Output"}


def test_only_one_module_calls_the_private_methods_of_output():
    callers = {
        path.relative_to(REPOSITORY).as_posix()
        for folder in ("components", "examples")
        for path in (REPOSITORY / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in PRIVATE_METHODS
    }
    assert callers == {"components/clusterwright/engine/private.py"}
