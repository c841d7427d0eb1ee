"""Keeps the webhook's own certificate valid and trusted, with no leader and no failed request.

Every replica does the same. A new certificate goes into the Secret, then into the registration's caBundle beside
the old one. Only when the API servers have had time to see that is it served, and the old one is dropped later still.
"""

import logging
import os
import time
from base64 import b64decode, b64encode
from datetime import UTC, datetime, timedelta
from threading import Thread

from podfit.cluster.live.api import CONFLICT, Api, ApiError, api_path
from podfit.cluster.live.read import WEBHOOK_PATH
from podfit.model.fields import Json, dig
from podfit.webhook.certificate import KeyPair, is_fit, issue, split_bundle

log = logging.getLogger("podfit.certificates")

SECRET = "podfit-tls"
POLL_SECONDS = 2
SERVE_AFTER = timedelta(seconds=10)
DROP_OLD_AFTER = timedelta(minutes=10)

_SECRET_KEYS = ("tls.crt", "tls.key")


class CertificateUpkeep:
    def __init__(self, api: Api, namespace: str, lifetime: timedelta, file: str) -> None:
        self.file = file
        """The certificate and its key in one file, so that both change in one step."""
        self._api = api
        self._namespace = namespace
        self._host = f"podfit.{namespace}.svc"
        self._lifetime = lifetime
        self._served: KeyPair | None = None
        self._trusted: tuple[KeyPair, datetime] | None = None
        """The newest pair, and since when this replica has known the registration to trust it."""
        self._complaint: str | None = None

    def start(self) -> None:
        """Returns once `file` exists, and keeps it current from a thread."""
        while not self._try_step():
            time.sleep(POLL_SECONDS / 4)
        Thread(target=self._run, name="certificates", daemon=True).start()

    def step(self, now: datetime) -> None:
        newest = self._newest(now)
        since = self._trusted[1] if self._trusted and self._trusted[0] == newest else now
        still_trusted = self._publish(newest, drop_old=self._served == newest and now - since >= DROP_OLD_AFTER)
        self._trusted = (newest, since)
        if self._served != newest and (not still_trusted or now - since >= SERVE_AFTER):
            self._serve(newest)

    def _run(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            self._try_step()

    def _try_step(self) -> bool:
        try:
            self.step(datetime.now(UTC))
        except Exception as error:
            # A conflict means that another replica got there first.
            if not (isinstance(error, ApiError) and error.status == CONFLICT) and str(error) != self._complaint:
                self._complaint = str(error)
                log.warning("cannot keep up the serving certificate: %s", error)
            return False
        self._complaint = None
        return True

    def _newest(self, now: datetime) -> KeyPair:
        path = api_path("v1", "secrets", self._namespace, SECRET)
        empty = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": SECRET}}
        secret = self._api.get(path) or self._api.apply(path, empty)
        pair = KeyPair(*(b64decode(dig(secret, "data", key) or "") for key in _SECRET_KEYS))
        if not is_fit(pair, self._host, now):
            pair = issue(self._host, now, self._lifetime)
            data = dict(zip(_SECRET_KEYS, map(_encoded, (pair.certificate, pair.key)), strict=True))
            self._api.patch(path, _if_unchanged(secret) | {"data": data})
            log.info("issued a new serving certificate")
        return pair

    def _publish(self, newest: KeyPair, drop_old: bool) -> bool:
        """Makes every webhook entry trust the newest certificate. Says whether the one being served is trusted too."""
        registration = self._api.get(WEBHOOK_PATH)
        if registration is None:
            return False
        served = [self._served.certificate] if self._served else []
        changes, still_trusted = [], bool(served)
        for entry in registration.get("webhooks", ()):
            held = split_bundle(b64decode(entry["clientConfig"].get("caBundle", "")))
            wanted = held if newest.certificate in held else list(dict.fromkeys([*held, *served, newest.certificate]))
            if drop_old:
                # What follows it is newer still: another replica has issued it since the Secret was read.
                wanted = wanted[wanted.index(newest.certificate) :]
            still_trusted = still_trusted and served[0] in wanted
            if wanted != held:
                changes.append({"name": entry["name"], "clientConfig": {"caBundle": _encoded(b"".join(wanted))}})
        if changes:
            self._api.patch(WEBHOOK_PATH, _if_unchanged(registration) | {"webhooks": changes})
        return still_trusted

    def _serve(self, pair: KeyPair) -> None:
        # The workers of one replica share the file.
        draft = f"{self.file}.{os.getpid()}"
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(pair.certificate + pair.key)
        os.replace(draft, self.file)
        self._served = pair
        log.info("serving the newest certificate")


def _encoded(data: bytes) -> str:
    return b64encode(data).decode()


def _if_unchanged(current: Json) -> Json:
    return {"metadata": {"resourceVersion": current["metadata"]["resourceVersion"]}}
