"""The `backup` block."""

import pytest

from clusterwright.layout.backups import location_of
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.backup_checks import weak_secrets
from tests.support.specs import powervs_spec, spec

LOGIN = {"accessKey": {"secret": "id"}, "secretKey": {"secret": "key"}}
ID = "0123456789ab"


def test_only_aws_has_backups_without_asking():
    backups = parse_spec(spec()).backups
    assert (backups.every, backups.keep, backups.bucket) == (3600, 30 * 86_400, None)
    assert [parse_spec(one).backups for one in (spec(backup=False), spec(0), powervs_spec())] == [None] * 3


def test_a_place_may_be_written_in_the_ways_that_people_write_it():
    def place(bucket, endpoint):
        return location_of(parse_spec(spec(backup={"bucket": bucket, "endpoint": endpoint, **LOGIN})), ID)

    clean = place("s3://acme/prod", "https://s3.example.com")
    assert (place("s3://acme/prod/", "https://S3.example.com:443/"), clean["prefix"]) == (clean, "prod/")


@pytest.mark.parametrize(
    ("cloud", "backup", "words"),
    [
        (spec, "yes please", "backup: must be true, false, or a map"),
        (spec, {"every": "30s"}, "backup.every: must be a duration from 1m"),
        (spec, {"keep": 30}, "backup.keep: must be a duration from 1m to 3650d with its unit"),
        (spec, {"bucket": "acme"}, "backup.bucket: must be s3://BUCKET"),
        (spec, {"bucket": "s3://acme/*"}, "backup.bucket: must be s3://BUCKET"),
        (spec, {"bucket": "s3://acme/../other"}, "backup.bucket: must be s3://BUCKET"),
        (spec, {"bucket": f"s3://clusterwright-{ID}-backups"}, "is a bucket that a cluster makes and deletes"),
        (spec, {"bucket": "s3://acme", "endpoint": "https://s3..example.com"}, "must be the store's URL"),
        (spec, {"region": "eu-west-1"}, "backup.region: applies only to a borrowed bucket"),
        (spec, {"bucket": "s3://acme", "endpoint": "https://s3.example.com"}, "backup.accessKey: is required"),
        (spec, {"bucket": "s3://acme", "certificateAuthority": "ca.pem"}, "must be a certificate's text"),
        (spec, {"restore": {}}, "backup.restore.snapshot: is required"),
        (spec, {"restore": {"snapshot": "yesterday"}}, "must be latest, or a name from"),
        (spec, {"restore": {"snapshot": "latest", "from": "prod"}}, "backup.restore.from: must be a cluster's id"),
        (spec, {"restore": {"snapshot": "latest", "from": ID}}, "backup.passphrase: is required"),
        (powervs_spec, True, "backup.bucket: is required, as only a cluster on AWS can make its own"),
        (powervs_spec, {"bucket": "s3://acme", **LOGIN}, "backup.region: is required"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(cloud, backup, words):
    with pytest.raises(SpecError, match=words.replace(": ", "( = .*)?: ", 1)):
        parse_spec(cloud(backup=backup))


@pytest.mark.parametrize(
    "backup",
    [{"passphrase": "hunter2"}, {"secretKey": "hunter2"}, {"endpoint": "https://me:hunter2@s3.example.com"}],
)
def test_a_pasted_secret_is_refused_and_not_shown(backup):
    with pytest.raises(SpecError) as refusal:
        parse_spec(spec(backup={"bucket": "s3://acme", **backup}))
    assert "hunter2" not in str(refusal.value)


def test_a_short_passphrase_is_refused():
    parsed = parse_spec(spec(backup={"passphrase": {"secret": "words"}}))
    assert [len(list(weak_secrets(parsed, {"words": text}))) for text in ("x" * 11 + "\n", "x" * 12)] == [1, 0]
