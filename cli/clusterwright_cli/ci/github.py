"""The few things that the workflows ask of GitHub's API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import TypeVar
from urllib.parse import quote

import urllib3
from pydantic import BaseModel, RootModel, ValidationError

from clusterwright_provider.base.progress import Failure

_REQUEST_SECONDS = 20
_RETRIES = urllib3.Retry(
    total=3,
    redirect=False,
    backoff_factor=0.5,
    status_forcelist=(500, 502, 503, 504),
    raise_on_status=False,
    respect_retry_after_header=False,  # The header could ask for a wait of any length.
)
_PAGE_SIZE, _MOST_PAGES = 100, 50
# What was attempted, and what to check.
_ON_ENVIRONMENTS = (
    "check who may use the environments",
    "the job has the permission `actions: read`, and that your GitHub plan has environments",
)
_ON_COMMENTS = ("comment on the pull request", "the job has the permission `pull-requests: write`")

_T = TypeVar("_T", bound=BaseModel)


class BranchPolicy(BaseModel):
    custom_branch_policies: bool


class Environment(BaseModel):
    name: str
    deployment_branch_policy: BranchPolicy | None = None  # None means that every branch may deploy.


class Pattern(BaseModel):
    name: str
    type: str = "branch"


class Patterns(BaseModel):
    total_count: int
    branch_policies: list[Pattern]


class _Environments(BaseModel):
    total_count: int
    environments: list[Environment] = []


class _User(BaseModel):
    type: str


class _Comment(BaseModel):
    id: int
    body: str = ""
    user: _User | None = None


class _Comments(RootModel[list[_Comment]]):
    pass


class _Repository(BaseModel):
    default_branch: str


@dataclass(frozen=True)
class GitHub:
    url: str
    repository: str  # as OWNER/NAME
    token: str = field(repr=False)

    def default_branch(self) -> str:
        return self._get("", _Repository).default_branch

    def environments(self) -> list[Environment]:
        found: list[Environment] = []
        for number in count(1):
            page = self._get(f"/environments?per_page={_PAGE_SIZE}&page={number}", _Environments)
            found += page.environments
            if not page.environments or len(found) >= page.total_count:
                break
        return found

    def patterns(self, environment: Environment) -> Patterns:
        """Returns the first page of the branch and tag patterns that may deploy to the environment."""
        name = quote(environment.name, safe="")
        return self._get(f"/environments/{name}/deployment-branch-policies?per_page={_PAGE_SIZE}", Patterns)

    def comment(self, pull_request: int, marker: str, text: str) -> None:
        """Rewrites the comment that begins with `marker`, or adds one. A person's comment is never taken for ours."""
        body, comments = {"body": f"{marker}\n{text}"}, f"/issues/{pull_request}/comments"
        for number in range(1, _MOST_PAGES + 1):
            page = self._call("GET", f"{comments}?per_page={_PAGE_SIZE}&page={number}", _Comments, _ON_COMMENTS).root
            for found in page:
                if found.user and found.user.type == "Bot" and found.body.startswith(marker):
                    self._call("PATCH", f"/issues/comments/{found.id}", _Comment, _ON_COMMENTS, body)
                    return
            if len(page) < _PAGE_SIZE:
                break
        self._call("POST", comments, _Comment, _ON_COMMENTS, body)

    def _get(self, path: str, model: type[_T]) -> _T:
        return self._call("GET", path, model, _ON_ENVIRONMENTS)

    def _call(
        self, method: str, path: str, model: type[_T], purpose: tuple[str, str], body: Mapping[str, str] | None = None
    ) -> _T:
        url = f"{self.url.rstrip('/')}/repos/{self.repository}{path}"
        headers = {"Authorization": f"Bearer {self.token}", "Accept": "application/vnd.github+json"}
        try:
            reply = urllib3.request(
                method, url, headers=headers, json=body, timeout=_REQUEST_SECONDS, retries=_RETRIES, redirect=False
            )
            if reply.status in (200, 201):
                return model.model_validate_json(reply.data)
            cause = f"GitHub answered {reply.status}"
        except urllib3.exceptions.HTTPError:
            cause = "GitHub does not answer"
        except ValidationError:
            cause = "the reply is not one of GitHub's"
        raise Failure(f"Cannot {purpose[0]}: {cause} at {url}. Run this again. If it lasts, check that {purpose[1]}.")
