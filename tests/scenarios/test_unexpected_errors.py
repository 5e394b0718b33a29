"""An exception in the program is described by the program, and not dumped by Pulumi's language host."""

import pytest

from tests.support.specs import spec

# The first is raised while `main` runs. The second is raised in an `apply`, after `main` has returned.
FAULTS = {
    "_planner": "cluster.with_history = lambda *_: int('hunter2')",
    "<lambda>": "cluster.urlsplit = lambda *_: int('hunter2')",
}


@pytest.mark.parametrize("place", ["_planner", pytest.param("<lambda>", marks=pytest.mark.slow)])
def test_it_says_where_the_fault_is_and_quotes_no_value(project, place):
    main = project.folder / "__main__.py"
    main.write_text(f"from clusterwright import cluster\n{FAULTS[place]}\n{main.read_text()}")
    result = project.configure(spec()).begin("up").finish()
    assert result.status != 0
    assert "failed on the program of the stack dev, with an unexpected ValueError" in result.text, result.text
    assert (f" in {place}\n" in result.text, "Traceback" in result.text, "hunter2" in result.text) == (
        True,
        False,
        False,
    )


def test_a_refusal_is_not_called_an_unhandled_error(project):
    text = project.configure(spec(controlPlane={"count": -1})).up(fails=True)
    assert ("controlPlane.count" in text, "unhandled" in text) == (True, False)
