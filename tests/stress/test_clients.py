"""Large, slow and idle clients."""

import json
import socket
from contextlib import ExitStack

import pytest

from podfit.webhook.app import MAX_REVIEW_BYTES
from tests.support.objects import gpu_pod, pod
from tests.support.webhook import Webhook, review

HEAD = b"POST /validate HTTP/1.1\r\nHost: podfit\r\nContent-Length: %d\r\n\r\n"


@pytest.fixture(scope="module")
def webhook(tmp_path_factory):
    with Webhook(tmp_path_factory.mktemp("webhook")) as running:
        yield running


def connect(webhook, secure=True):
    plain = socket.create_connection(("127.0.0.1", webhook.port), timeout=60)
    return webhook.client_context().wrap_socket(plain, server_hostname="127.0.0.1") if secure else plain


def test_the_largest_review_that_an_api_server_sends_is_judged(webhook):
    old, new = (gpu_pod(count, metadata={"annotations": {"filler": "x" * 3 * 2**20}}) for count in (1, 2))
    assert webhook.validate(review(new, old))["status"]["code"] == 403


def test_a_review_past_the_limit_is_refused_before_it_has_all_arrived(webhook):
    with connect(webhook) as client:
        client.sendall(HEAD % (100 * MAX_REVIEW_BYTES) + bytes(MAX_REVIEW_BYTES + 1))
        assert client.recv(100).startswith(b"HTTP/1.1 413")
    assert webhook.validate(review(pod()))["allowed"]


def test_slow_and_idle_clients_do_not_starve_the_rest(webhook):
    body = json.dumps(review(pod())).encode()
    with ExitStack() as stack:
        for _ in range(150):
            stack.enter_context(connect(webhook, secure=False))
            stack.enter_context(connect(webhook))
            stack.enter_context(connect(webhook)).sendall(HEAD[:20])
        slow = [stack.enter_context(connect(webhook)) for _ in range(150)]
        for client in slow:
            client.sendall(HEAD % len(body) + body[:50])
        assert all(webhook.validate(review(pod()))["allowed"] for _ in range(20))
        for client in slow:
            client.sendall(body[50:])
            assert client.recv(100).startswith(b"HTTP/1.1 200")
