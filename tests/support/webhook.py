"""`podfit serve` as a process, over TLS."""

import base64
import json
import ssl
import subprocess
from pathlib import Path

import urllib3

from tests.support.certificates import write_certificate
from tests.support.cli import PODFIT
from tests.support.control_plane import free_port, wait_until


def review(obj, old=None, *, user="alice", **more):
    group, _, version = obj["apiVersion"].rpartition("/")
    request = {
        "uid": "00000000-0000-4000-8000-000000000000",
        "operation": "UPDATE" if old else "CREATE",
        "kind": {"group": group, "version": version, "kind": obj["kind"]},
        "name": obj["metadata"]["name"],
        "namespace": obj["metadata"].get("namespace", "default"),
        "userInfo": {"username": user},
        "object": obj,
        "oldObject": old,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request | more}


class Webhook:
    def __init__(self, folder, *flags, env=None):
        self.folder, self._flags, self._env = Path(folder), flags, env
        self.certificate, self.key = write_certificate(folder, "webhook")
        self.log = self.folder / "webhook.log"
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self._http = urllib3.PoolManager(ssl_context=self.client_context(), retries=False, maxsize=8, timeout=60)

    def client_context(self):
        return ssl.create_default_context(cafile=self.certificate)

    def __enter__(self):
        flags = ["--host=127.0.0.1", f"--port={self.port}", f"--tls-cert={self.certificate}", f"--tls-key={self.key}"]
        with self.log.open("ab") as log:
            command = [*PODFIT, "serve", *flags, *map(str, self._flags)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, env=self._env)
        try:
            wait_until(self._is_ready, "podfit serve")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._http.clear()
        self.process.terminate()
        self.process.wait(30)

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.request("GET", "/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def request(self, method, path, body=None):
        return self._http.request(method, self.url + path, body=body, headers={"Content-Type": "application/json"})

    def validate(self, body):
        reply = self.request("POST", "/validate?timeout=10s", json.dumps(body))
        assert reply.status == 200, reply.data
        return reply.json()["response"]

    def client_config(self):
        return {"url": f"{self.url}/validate", "caBundle": base64.b64encode(self.certificate.read_bytes()).decode()}
