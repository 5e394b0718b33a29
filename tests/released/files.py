"""A capture's folder: `project/` with the stack file, `state.json`, and the cloud's calls in `calls.yaml`."""

import json
from dataclasses import dataclass
from pathlib import Path

import yaml

CAPTURES = Path(__file__).with_name("captures")
FORMAT = 1
# Each sandbox listens on another port, so a capture holds this in place of the sandbox's URL.
SANDBOX_URL = "http://sandbox.invalid"
PROJECT, STACK_FILE = "fleet", "stacks/Pulumi.dev.yaml"


@dataclass(frozen=True)
class Capture:
    folder: Path

    @property
    def cloud(self):
        return self.folder.name

    def __str__(self):
        return f"{self.folder.parent.name}-{self.cloud}"

    def project_files(self):
        root = self.folder / "project"
        return {path.relative_to(root).as_posix(): path.read_text() for path in root.rglob("*") if path.is_file()}

    def state(self):
        return json.loads((self.folder / "state.json").read_text())

    def calls(self):
        document = yaml.safe_load((self.folder / "calls.yaml").read_text())
        assert document["format"] == FORMAT, f"{self} has format {document['format']}, which has no reader"
        return document["calls"]

    def write(self, project_files, state, calls):
        texts = {f"project/{name}": text for name, text in project_files.items()}
        texts["state.json"] = json.dumps(state, indent=1) + "\n"
        document = {"format": FORMAT, "calls": calls}
        texts["calls.yaml"] = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=120)
        for name, text in texts.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)


def captures(cloud="*"):
    """Returns the captures of every release, sorted by folder name."""
    return [Capture(folder) for folder in sorted(CAPTURES.glob(f"*/{cloud}"))]
