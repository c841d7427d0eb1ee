"""A serving certificate that follows its files, so that rotation needs no restart."""

import logging
import os
import ssl

from podfit.model.errors import InputError


class FollowedCertificate:
    def __init__(self, certificate: str, key: str) -> None:
        self._files = (certificate, key)
        try:
            self._stamp = self._read_stamp()
            self._current = self._load()
            self.context = self._load()
        except OSError as error:
            reason = "not a PEM certificate with its key" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(error.filename or certificate, f"cannot serve TLS: {reason}") from None
        # Called for every handshake, with or without a server name.
        self.context.sni_callback = self._choose

    def _read_stamp(self) -> list[tuple[int, int, int]]:
        return [(status.st_ino, status.st_mtime_ns, status.st_size) for status in map(os.stat, self._files)]

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.minimum_version = ssl.TLSVersion.TLSv1_2
        context.load_cert_chain(*self._files, password="")
        return context

    def _choose(self, connection: ssl.SSLSocket | ssl.SSLObject, _name: str | None, _context: object) -> None:
        try:
            stamp = self._read_stamp()
            if stamp != self._stamp:
                self._stamp = stamp
                self._current = self._load()
        except OSError as error:
            # One file of a pair may have changed before the other.
            logging.getLogger("podfit").warning("the last good certificate is still served: %s", error)
        connection.context = self._current
