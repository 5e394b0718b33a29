"""A chart and some manifests to install, and servers for them on loopback."""

import hashlib
import io
import json
import re
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import yaml

from clusterwright_sandbox import tools

TOOLBOX = "sandbox.invalid/toolbox:1"


def config_map(name, namespace=None, **data):
    metadata = {"name": name, "labels": {"app": "ours"}, **({"namespace": namespace} if namespace else {})}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}


def crd(kind, group="shop.example.com", description="A thing."):
    schema = {"type": "object", "description": description, "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.{group}"},
        "spec": {"group": group, "scope": "Namespaced", "names": names, "versions": [version]},
    }


def claim(name):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def pod_of(script="exec sleep infinity", **more):
    container = {"name": "main", "image": TOOLBOX, "command": ["sh", "-c", script]}
    return {"containers": [container], "terminationGracePeriodSeconds": 1, **more}


def deployment(name, **pod):
    template = {"metadata": {"labels": {"app": name}}, "spec": pod_of(**pod)}
    spec = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def write_objects(path, *objects):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump_all(objects))


def _hook(item, when):
    return item | {"metadata": item["metadata"] | {"annotations": {"helm.sh/hook": when}}}


def write_chart(folder, version="1.0.0", group="shop.example.com"):
    """It has a CRD, an object of that kind, hooks, a random value and a schema. Its values switch more on."""
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "migrate"}}
    job["spec"] = {"template": {"spec": pod_of("{{ .Values.migration }}", restartPolicy="Never")}, "backoffLimit": 0}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}}
    secret["stringData"] = {"random": "{{ randAlphaNum 16 }}", "password": "{{ .Values.password }}"}
    templates = {
        "": [
            config_map("settings", version="{{ .Chart.Version }}", greeting="{{ .Values.greeting }}"),
            {"apiVersion": f"{group}/v1", "kind": "Shelf", "metadata": {"name": "first"}},
            _hook(config_map("installed", revision="{{ .Release.Revision }}"), "post-install"),
            secret,
        ],
        "extra": [config_map("extra")],
        "storage": [claim("orders")],
        "web": [deployment("web")],
        "migration": [_hook(job, "post-install,post-upgrade")],
    }
    (folder / "templates").mkdir(parents=True, exist_ok=True)
    for value, objects in templates.items():
        text = yaml.safe_dump_all(objects)
        (folder / "templates" / f"{value or 'always'}.yaml").write_text(
            f"{{{{ if .Values.{value} }}}}\n{text}{{{{ end }}}}\n" if value else text
        )
    write_objects(folder / "crds" / "shelf.yaml", crd("Shelf", group, f"As of {version}."))
    write_objects(folder / "Chart.yaml", {"apiVersion": "v2", "name": "shop", "version": version})
    write_objects(folder / "values.yaml", {"greeting": "hello", "password": "none"})
    schema = {"properties": {"greeting": {"type": "string"}, "password": {"type": "string", "pattern": "^[a-z-]+$"}}}
    (folder / "values.schema.json").write_text(json.dumps(schema))


def helm_folder(version=None):
    return tools.fetch({"kubernetes-helm": version} if version else tools.HELM) / "bin"


class _Handler(SimpleHTTPRequestHandler):
    """Serves a folder, and each chart archive in it as an OCI artifact too."""

    def send_head(self):
        if self.server.login not in ("", self.headers["Authorization"]):
            return self.send_error(401)
        if not (found := re.fullmatch(r"/v2/charts/(\w+)/(manifests|blobs)/(.+)", self.path)):
            return super().send_head()
        blobs = self.server.blobs
        if not (known := blobs.get(found[3]) or blobs.get(f"{found[1]}-{found[3]}")):
            return self.send_error(404)
        self.send_response(200)
        headers = {
            "Content-Type": known["mediaType"],
            "Content-Length": known["size"],
            "Docker-Content-Digest": known["digest"],
        }
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        return io.BytesIO(known["content"])

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.folder, self.url, self.blobs = folder, f"http://127.0.0.1:{self.server_port}", {}
        self.login = ""  # the Authorization header that it requires

    def download(self, name, *objects):
        write_objects(self.folder / name, *objects)
        return {"url": f"{self.url}/{name}", "sha256": hashlib.sha256((self.folder / name).read_bytes()).hexdigest()}

    def publish(self, chart, version):
        """Returns the archive's checksum."""
        for arguments in (["package", chart, "--destination=."], ["repo", "index", "."]):
            subprocess.run([helm_folder() / "helm", *arguments], cwd=self.folder, check=True, capture_output=True)
        described = json.dumps({"apiVersion": "v2", "name": "shop", "version": version}).encode()
        layer = self._blob((self.folder / f"shop-{version}.tgz").read_bytes(), "cncf.helm.chart.content.v1.tar+gzip")
        manifest = {"schemaVersion": 2, "config": self._blob(described, "cncf.helm.config.v1+json"), "layers": [layer]}
        self.blobs[f"shop-{version}"] = self.blobs[
            self._blob(json.dumps(manifest).encode(), "oci.image.manifest.v1+json")["digest"]
        ]
        return layer["digest"].removeprefix("sha256:")

    def _blob(self, content, kind):
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        described = {"mediaType": f"application/vnd.{kind}", "digest": digest, "size": len(content)}
        self.blobs[digest] = described | {"content": content}
        return described


@contextmanager
def serving(folder):
    with Server(folder) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
