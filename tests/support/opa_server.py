"""A real `opa run --server` on loopback."""

import socket
import subprocess
import time

from tests.support.control_plane import free_port


class OpaServer:
    def __init__(self, *options, scheme="http"):
        self._port = free_port()
        self._options = [str(option) for option in options]
        self.url = f"{scheme}://127.0.0.1:{self._port}"

    def start(self):
        """Starts empty, on the same port each time."""
        command = [
            "opa",
            "run",
            "--server",
            "--skip-version-check",
            "--log-level=error",
            f"--addr=127.0.0.1:{self._port}",
        ]
        self.process = subprocess.Popen([*command, *self._options], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self._port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError(f"opa ended with status {self.process.returncode}")

    def stop(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_failure):
        self.stop()
