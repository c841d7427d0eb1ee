"""uvicorn's HTTP protocol, with a cheaper reply and a quicker end."""

import asyncio
from typing import Any, cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_FAREWELL_SECONDS = 0.5


class _JoiningTransport:
    """Sends a verdict's head and body as one TLS record. Sending two took a fifth of a review's time."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        # Only verdicts are JSON, and each has a body.
        if data.startswith(b"HTTP/1.1 200") and b"application/json" in data:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, _JoiningTransport(transport))

    def shutdown(self) -> None:
        super().shutdown()
        # An idle client may never answer TLS's close, and would hold up the exit.
        if self.transport.is_closing():
            self.loop.call_later(_FAREWELL_SECONDS, self.transport.abort)
