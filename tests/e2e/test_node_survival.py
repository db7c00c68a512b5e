"""Draining, floods of connections, and overload."""

import json
import re
import resource
import socket
from pathlib import Path

import pytest
from harness import accepts, wait_until

BODY = json.dumps({"puts": [{"type": "xml", "value": "<VAST/>"}]}).encode()


def post_head(length):
    return f"POST /cache HTTP/1.1\r\nHost: h\r\nOrigin: https://a.example\r\nContent-Length: {length}\r\n\r\n".encode()


@pytest.fixture
def connect(cleanup):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    return lambda node: cleanup.enter_context(socket.create_connection(("127.0.0.1", node.public.port), 60))


def peak_bytes(node):
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{node.process.pid}/status").read_text())[1])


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


@pytest.mark.slow
def test_ten_thousand_idle_and_slow_connections_starve_nobody(start_node, connect):
    node = start_node({"server": {"transfer_timeout_ms": 120000, "drain_timeout_ms": 100}})
    for i in range(10_000):
        connect(node).sendall([b"", b"GET /cache HT", post_head(8 << 20) + b"{"][i % 3])
    large = {"puts": [{"type": "xml", "value": "x" * 200_000}]}
    assert node.public.post("/cache", json=large).status == 200
    assert peak_bytes(node) < 400 << 20


def test_a_low_descriptor_limit_bounds_the_connections(start_node, connect):
    node = start_node(wrapper=["prlimit", "--nofile=200"])
    for _ in range(500):
        connect(node)
    assert node.public.post("/cache", BODY).status == 200
    assert node.metric("adstate_http_connections_total", event="displaced") > 0
    assert "cannot accept" not in node.log


def test_running_out_of_descriptors_starves_nobody(start_node, connect):
    node = start_node({"threads": 1})
    resource.prlimit(node.process.pid, resource.RLIMIT_NOFILE, (100, 100))
    for _ in range(300):
        connect(node)
    assert node.public.post("/cache", BODY).status == 200
    assert node.log.count("cannot accept a connection") == 1, "a repeated warning is summarised"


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
