"""The comment that a preview leaves on a pull request."""

import pytest
from markdown_it import MarkdownIt

from clusterwright_cli.ci.comment import comment_of, marker_of
from clusterwright_cli.ci.steps import post_preview
from clusterwright_provider.base.progress import Failure
from tests.support.repository import TOKEN, FakeGitHub

COMMIT = "c0" * 20
HOSTILE = "</pre></details> ```` [x](https://example.com) @team"
SUMMARY = ["What `up` does to dev:", "  Rolls:", f"    * general-0, because a changes to {HOSTILE}."]


def output(rows=1):
    table = [f" +  aws:ec2:Instance cluster-general-{number} create {HOSTILE}" for number in range(rows)]
    messages = ["Diagnostics:", "  clusterwright:index:Cluster (cluster):", f"    warning: {HOSTILE}"]
    ending = ["", "Resources:", f"    + {rows} to create", "    70 unchanged", ""]
    return "\n".join([*table, *messages, *(f"    {line}" for line in SUMMARY), *ending])


@pytest.fixture
def github(tmp_path, monkeypatch):
    fake = FakeGitHub()
    for name, value in fake.variables(tmp_path).items():
        monkeypatch.setenv(name, value)
    yield fake
    fake.close()


@pytest.mark.parametrize("rows", [1, 5000])
def test_the_summary_comes_first_however_long_the_preview_and_text_stays_text(github, tmp_path, rows):
    post_preview("dev", 7, COMMIT, output(rows))
    (body,) = (comment["body"] for comment in github.comments)
    tokens = MarkdownIt().parse(body)
    summary, warnings, counts, _ = (token.content.splitlines() for token in tokens if token.type == "fence")
    assert (summary, warnings) == (SUMMARY, [f"warning: {HOSTILE}"])
    assert counts == [f"Resources: + {rows} to create, 70 unchanged"]
    assert not [token for token in tokens if token.type != "fence" and "@team" in token.content]
    assert (tmp_path / "summary").read_text().strip() in body


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (["70 unchanged"], "Nothing changes."),
        (["- 2 to delete", "68 unchanged"], "may be destructive"),
        ([], "may be destructive"),
    ],
)
def test_without_a_summary_only_pulumis_counts_can_say_that_nothing_changes(counts, words):
    lines = comment_of(
        "dev", COMMIT, "\n".join(["Resources:", *(f"    {line}" for line in counts), "warning: A new version"])
    )
    assert words in lines[3]


def test_it_rewrites_only_its_own_comment_for_the_same_stack(github):
    github.comments = [{"id": n, "user": {"type": "User"}, "body": marker_of("dev")} for n in range(100)]
    for stack, rows in (("dev-2", 1), ("dev", 2), ("dev", 3)):
        post_preview(stack, 7, COMMIT, output(rows))
    assert {comment["body"] for comment in github.comments[:100]} == {marker_of("dev")}
    other, own = (comment["body"] for comment in github.comments[100:])
    assert ("+ 1 to create" in other, "+ 3 to create" in own) == (True, True)


def test_a_refusal_names_the_permission(github):
    github.failures = [403]
    with pytest.raises(Failure, match=r"Cannot comment .* answered 403 .* `pull-requests: write`") as caught:
        post_preview("dev", 7, COMMIT, output())
    assert TOKEN not in str(caught.value)
