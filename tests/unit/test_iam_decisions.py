"""The sandbox reads and combines policies as IAM's documentation says."""

import pytest

from clusterwright_sandbox.aws.iam.decision import Access, Caller, objection
from tests.support.policies import policy, statement

ACCOUNT, OTHER = "111111111111", "222222222222"
ROLE, SESSION = f"arn:aws:iam::{ACCOUNT}:role/team/app", f"arn:aws:sts::{ACCOUNT}:assumed-role/app/one"
READ, SECRET = "secretsmanager:GetSecretValue", f"arn:aws:secretsmanager:us-west-2:{ACCOUNT}:secret:team/a:b"
ALL, NOTHING, DENY = [policy(statement("*"))], [policy()], [policy(statement("*"), statement(READ, effect="Deny"))]


def allows(one, context=None):
    return not objection(Caller(SESSION, [policy(one)], ROLE), Access(READ, SECRET, context or {}))


@pytest.mark.parametrize(
    ("one", "expected"),
    [
        (statement("SecretsManager:get*"), True),
        (statement("secretsmanager:GetSecretValu?"), True),
        (statement("secretsmanager:Get"), False),
        (statement("secretsmanager:[G]etSecretValue"), False),
        ({"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}, True),
        ({"Effect": "Allow", "NotAction": ["iam:*", READ], "Resource": "*"}, False),
        (statement(READ, "arn:*:secretsmanager:*:*:secret:team/*"), True),
        (statement(READ, "arn:aws:secretsmanager:*"), True),
        (statement(READ, "arn:aws:secretsmanager:*:*:secret:Team/*"), False),
        (statement(READ, "arn:aws:*:secret:team/*"), False),
        ({"Effect": "Allow", "Action": "*", "NotResource": SECRET}, False),
        (statement(READ, "arn:aws:secretsmanager:*:*:secret:${aws:PrincipalTag/team}*"), False),
    ],
)
def test_actions_and_resources(one, expected):
    assert allows(one) == expected


@pytest.mark.parametrize(
    ("test", "wanted", "given", "expected"),
    [
        ("StringEquals", ["a", "b"], "b", True),
        ("StringEquals", "a*", "ab", False),
        ("StringEquals", "a", "A", False),
        ("StringEquals", "a", [], False),
        ("StringEquals", "${other}", "x", True),
        ("StringEqualsIfExists", "a", [], True),
        ("StringEqualsIfExists", "a", "b", False),
        ("StringEqualsIgnoreCase", "a", "A", True),
        ("StringNotEquals", ["a", "b"], "b", False),
        ("StringNotEquals", ["a", "b"], "c", True),
        ("StringNotEquals", "a", [], True),
        ("StringNotLike", "a*", "ab", False),
        ("ArnNotEquals", ROLE, [], True),
        ("ArnLike", "arn:aws:iam::*:role/team/*", ROLE, True),
        ("Bool", True, "true", True),
        ("NumericLessThan", 10, "9", True),
        ("IpAddress", "203.0.113.0/24", "203.0.113.10", True),
        ("NotIpAddress", ["10.0.0.0/8", "203.0.113.10"], "203.0.113.10", False),
        ("DateLessThan", "2026-01-01", "2026-01-01T00:30:00+01:00", True),
        ("DateGreaterThan", 1767225600, "2025-12-31T23:59:59Z", False),
        ("Null", "false", "a", True),
        ("Null", "false", [], False),
        ("Null", True, [], True),
        ("ForAllValues:StringEquals", ["a", "b"], ["a", "c"], False),
        ("ForAllValues:StringEquals", ["a", "b"], ["a"], True),
        ("ForAllValues:StringEquals", "a", [], True),
        ("ForAnyValue:StringEquals", "a", ["a", "c"], True),
        ("ForAnyValue:StringNotEquals", "a", [], False),
        ("ForAnyValue:StringEqualsIfExists", "a", [], False),
    ],
)
def test_conditions(test, wanted, given, expected):
    assert allows(statement(READ, Condition={test: {"The:Key": wanted}}), {"the:key": given, "other": "x"}) == expected


def test_a_condition_that_it_cannot_judge_is_never_guessed():
    with pytest.raises(NotImplementedError, match="BinaryEquals"):
        allows(statement(READ, Condition={"BinaryEquals": {"key": "QQ=="}}))


@pytest.mark.parametrize(
    ("caller", "granted_to", "words"),
    [
        ({"policies": ALL}, None, ""),
        ({"policies": NOTHING}, None, "no identity-based policy"),
        ({"policies": DENY}, SESSION, "explicit deny in an identity-based policy"),
        ({"policies": ALL, "boundary": NOTHING}, None, "no permissions boundary"),
        ({"policies": NOTHING, "boundary": ALL}, None, "no identity-based policy"),
        ({"policies": ALL, "session_policies": NOTHING}, None, "no session policy"),
        ({"policies": NOTHING}, ROLE, ""),
        ({"policies": NOTHING}, ACCOUNT, "no identity-based policy"),
        ({"policies": NOTHING, "boundary": NOTHING}, ROLE, "no permissions boundary"),
        ({"policies": NOTHING, "boundary": NOTHING}, SESSION, ""),
        ({"policies": ALL, "boundary": DENY}, SESSION, "explicit deny in a permissions boundary"),
    ],
)
def test_within_one_account(caller, granted_to, words):
    own = granted_to and policy(statement(READ, Principal={"AWS": granted_to}))
    reason = objection(Caller(SESSION, role=ROLE, **caller), Access(READ, SECRET, policy=own))
    assert words in reason if words else reason == ""


@pytest.mark.parametrize(
    ("policies", "granted_to", "expected"), [(ALL, ROLE, True), (NOTHING, ROLE, False), (ALL, OTHER, False)]
)
def test_another_accounts_resource_needs_both_sides(policies, granted_to, expected):
    access = Access(READ, SECRET.replace(ACCOUNT, OTHER), policy=policy(statement(READ, Principal={"AWS": granted_to})))
    assert (not objection(Caller(SESSION, policies, ROLE), access)) == expected
