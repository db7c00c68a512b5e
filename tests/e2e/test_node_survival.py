"""Draining, floods of connections, and overload."""

import contextlib
import json
import re
import resource
import signal
import socket
import threading
from pathlib import Path

import pytest
from harness import accepts, make_certificate, wait_until

BODY = json.dumps({"puts": [{"type": "xml", "value": "<VAST/>"}]}).encode()


def post_head(length):
    lines = f"Host: h\r\nOrigin: https://a.example\r\nContent-Length: {length}\r\n"
    return f"POST /cache HTTP/1.1\r\n{lines}\r\n".encode()


@pytest.fixture
def connect(cleanup):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return lambda node: cleanup.enter_context(socket.create_connection(("127.0.0.1", node.public.port), 60))


def process_status(node, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())[1])


def peak_bytes(node):
    return 1024 * process_status(node, "VmHWM")


def test_sigterm_fails_ready_and_finishes_a_request_in_progress(start_node, connect):
    node = start_node({"threads": 1, "server": {"drain_timeout_ms": 60000, "transfer_timeout_ms": 60000}})
    client = connect(node)
    client.sendall(post_head(len(BODY)) + BODY[:5])
    assert node.public.get("/ready").status == 200
    node.process.terminate()
    wait_until(lambda: not accepts(node.public.port), what="the public port to close")
    assert node.admin.get("/ready").status == 503
    client.sendall(BODY[5:])
    assert re.match(rb"HTTP/1.1 200.*Connection: close", client.recv(4096), re.DOTALL)
    assert node.process.wait(60) == 0


def test_a_reload_changes_how_long_a_drain_may_take(start_node, connect):
    slow = {"threads": 1, "server": {"drain_timeout_ms": 600_000, "transfer_timeout_ms": 600_000}}
    node = start_node(slow)
    connect(node).sendall(post_head(len(BODY)))
    assert node.reload(slow | {"server": slow["server"] | {"drain_timeout_ms": 1}})
    node.stop()


@pytest.mark.parametrize("secure", [False, True])
def test_the_transfer_timeout_does_not_close_an_idle_connection(start_node, connect, tmp_path, secure):
    tls = {"tls": make_certificate(tmp_path / "tls")} if secure else {}
    node = start_node({"threads": 1, "server": {"transfer_timeout_ms": 2000}} | tls)

    def put(connection, size):
        connection.request("POST", "/cache", json.dumps({"puts": [{"type": "xml", "value": "x" * size}]}))
        with connection.getresponse() as response:
            assert (response.status, b"uuid" in response.read()) == (200, True)

    small, large, untidy = connections = [node.public.connect() for _ in range(3)]
    put(small, 10)
    put(large, 100_000)
    put(untidy, 10)
    untidy.sock.sendall(b"\r\n")
    for _ in range(2):
        assert connect(node).recv(1) == b"", "a connection that never sends a request is closed"
    for connection in connections:
        put(connection, 10)
        connection.close()


def test_a_hanging_origin_cannot_keep_every_connection(start_edge, cleanup):
    release = threading.Event()
    edge = start_edge(
        origin=lambda _: (200, {}, str(release.wait(60))), threads=1, server={"max_connections": 4}
    )
    cleanup.callback(release.set)
    for _ in range(4):
        client = cleanup.enter_context(socket.create_connection(("127.0.0.1", edge.port.port)))
        client.sendall(b"GET / HTTP/1.1\r\nHost: news.example\r\n\r\n")
    wait_until(lambda: len(edge.origin.requests) == 4)

    def stores_an_ad():
        with contextlib.suppress(ConnectionError):
            return edge.node.public.post("/cache", BODY).status == 200

    wait_until(stores_an_ad)
    assert edge.node.metric("adstate_http_connections_total", port="identity", event="displaced") == 1


@pytest.mark.slow
def test_ten_thousand_idle_and_slow_connections_starve_nobody(start_node, connect):
    node = start_node({"server": {"transfer_timeout_ms": 120000, "drain_timeout_ms": 100}})
    for i in range(10_000):
        connect(node).sendall([b"", b"GET /cache HT", post_head(8 << 20) + b"{"][i % 3])
    large = {"puts": [{"type": "xml", "value": "x" * 200_000}]}
    assert node.public.post("/cache", json=large).status == 200
    assert peak_bytes(node) < 400 << 20


def test_a_low_descriptor_limit_bounds_the_connections(start_node, connect):
    node = start_node(wrapper=["prlimit", "--nofile=400"])
    node.process.send_signal(signal.SIGSTOP)  # So that they arrive in one burst.
    for _ in range(1000):
        connect(node)
    node.process.send_signal(signal.SIGCONT)
    assert node.public.post("/cache", BODY).status == 200
    assert node.metric("adstate_http_connections_total", event="displaced") > 0
    assert "cannot accept" not in node.log
    assert process_status(node, "FDSize") <= 256, "the table of descriptors grows, and never shrinks"


@pytest.mark.slow  # UBSan itself needs descriptors.
def test_running_out_of_descriptors_starves_nobody(start_node, connect):
    node = start_node({"threads": 1})
    resource.prlimit(node.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    for _ in range(300):
        connect(node)
    assert node.public.post("/cache", BODY).status == 200
    assert node.metric("adstate_http_connections_total", event="accept_error") > 100
    assert 0 < node.log.count("cannot accept a connection") < 10, "a repeated warning is summarised"


def test_a_loop_that_is_behind_sheds_with_cors_and_recovers(start_node, connect):
    node = start_node({"threads": 1, "server": {"max_queue_delay_ms": 1}})
    body = json.dumps({"puts": [{"type": "json", "value": 1}] * 200}).encode()
    clients = [connect(node) for _ in range(20)]

    def flood():
        for client in clients:
            client.sendall((post_head(len(body)) + body) * 8)
        return node.metric("adstate_http_shed_total") > 0

    wait_until(flood, what="the server to shed")
    replies = b""
    for client in clients:
        client.shutdown(socket.SHUT_WR)
        replies += client.makefile("rb").read()
    shed = re.search(rb"HTTP/1.1 503.*?\r\n\r\n", replies, re.DOTALL)[0]
    assert b"Access-Control-Allow-Origin: https://a.example" in shed
    assert b"Retry-After" in shed
    wait_until(lambda: node.public.post("/cache", BODY).status == 200, what="the server to recover")


@pytest.mark.slow
def test_large_bodies_in_parallel_stay_within_the_memory_budget(start_node, connect):
    node = start_node({"threads": 1, "server": {"max_buffered_bytes": 32 << 20, "drain_timeout_ms": 100}})
    clients = [connect(node) for _ in range(60)]
    for client in clients:
        client.sendall(post_head(8 << 20) + b" " * ((8 << 20) - 1))
    assert clients[-1].recv(12) == b"HTTP/1.1 503"
    assert node.public.post("/cache", BODY).status == 200
    assert peak_bytes(node) < 150 << 20
