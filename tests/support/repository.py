"""A project in a real git repository, and a stand-in for the part of GitHub's API that the workflows read."""

import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import yaml

TOKEN = "ghs_token"
ONLY_MAIN = [("branch", "main")]
_IDENTITY = ("-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "commit.gpgsign=false")


def stack_text(cluster, config=(), **top):
    return yaml.safe_dump({**top, "config": {"clusterwright:cluster": cluster, **dict(config)}})


class Repository:
    def __init__(self, folder):
        self.folder = folder
        self.git("init", "--quiet", "--initial-branch", "main")

    def git(self, *arguments):
        return subprocess.check_output(["git", *_IDENTITY, *arguments], cwd=self.folder, text=True).strip()

    def commit(self, files):
        """Text is a file's content, a Path makes a link to it, and None deletes the file."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            if isinstance(content, Path):
                path.symlink_to(content)
            elif content is not None:
                path.write_text(content)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", "Edit")
        return self.git("rev-parse", "HEAD")

    def propose(self, files):
        """Commits to a branch, and goes back to main."""
        self.git("checkout", "--quiet", "-B", "proposal")
        commit = self.commit(files)
        self.git("checkout", "--quiet", "main")
        return commit


class FakeGitHub:
    """An environment is None if it is open, "protected", or its rules as (type, name)."""

    def __init__(self):
        self.environments = dict.fromkeys(("preview", "drift", "apply"), ONLY_MAIN)
        self.failures = []  # the statuses of the next replies
        self.comments = []  # of pull request 7
        fake = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                allowed = self.headers["Authorization"] == f"Bearer {TOKEN}"
                status, body = fake.reply(self.command, urlsplit(self.path), sent) if allowed else (401, {})
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            do_POST = do_PATCH = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def reply(self, method, url, sent):
        if self.failures:
            return self.failures.pop(0), {"message": "Failed"}
        query = {key: int(values[0]) for key, values in parse_qs(url.query).items()}
        size = min(query.get("per_page", 30), 100)

        def page(key, items):
            start = (query.get("page", 1) - 1) * size
            return 200, {"total_count": len(items), key: items[start : start + size]}

        match url.path.split("/")[1:]:
            case ["repos", "team", "fleet"]:
                return 200, {"default_branch": "main"}
            case ["repos", "team", "fleet", "environments"]:
                return page("environments", [_environment(*item) for item in self.environments.items()])
            case ["repos", "team", "fleet", "environments", name, "deployment-branch-policies"]:
                if isinstance(rules := self.environments.get(name), list):
                    return page("branch_policies", [{"type": kind, "name": pattern} for kind, pattern in rules])
            case ["repos", "team", "fleet", "issues", *_] if sent and len(sent["body"]) > 65_536:
                return 422, {"message": "Body is too long"}
            case ["repos", "team", "fleet", "issues", "7", "comments"] if method == "POST":
                self.comments.append({"id": len(self.comments), "user": {"type": "Bot"}, **sent})
                return 201, self.comments[-1]
            case ["repos", "team", "fleet", "issues", "7", "comments"]:
                return 200, page("all", self.comments)[1]["all"]
            case ["repos", "team", "fleet", "issues", "comments", number] if method == "PATCH":
                self.comments[int(number)] |= sent
                return 200, self.comments[int(number)]
        return 404, {"message": "Not Found"}

    def variables(self, folder):
        """Those that GitHub gives each step."""
        return {
            "GITHUB_API_URL": self.url,
            "GITHUB_REPOSITORY": "team/fleet",
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_REF": "refs/heads/main",
            "GITHUB_OUTPUT": os.fspath(folder / "output"),
            "GITHUB_STEP_SUMMARY": os.fspath(folder / "summary"),
        }

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def _environment(name, rules):
    policy = {"protected_branches": rules == "protected", "custom_branch_policies": rules != "protected"}
    return {"name": name, "deployment_branch_policy": None if rules is None else policy}
