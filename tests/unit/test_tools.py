"""The sandbox fetches each set of programs once."""

from clusterwright_sandbox import tools


def test_a_set_of_packages_is_not_taken_for_another_that_begins_alike(tmp_path, monkeypatch):
    fetched = []

    def install(command, **_):
        fetched.append(command[-1])
        (tmp_path / command[-2]).mkdir()

    monkeypatch.setenv("CLUSTERWRIGHT_TOOLS", str(tmp_path))
    monkeypatch.setattr(tools.subprocess, "run", install)
    for packages in ({"server": "1"}, {"server": "1", "node": "1"}, {"server": "1"}):
        tools.fetch(packages)
    assert fetched == ['{"server": "1"}', '{"server": "1", "node": "1"}']
