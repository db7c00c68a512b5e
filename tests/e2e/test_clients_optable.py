"""Prebid Server Java's own storage client, driven by its Optable module with the configuration we ship.

PREBID_SERVER_JAVA_BUNDLE is a Prebid Server jar that includes the module. Optable and the bidder are mocks.
"""

import http.client
import json
import os
import socket
import subprocess

import pytest
from cache_setup import CALLERS, PBS
from harness import ROOT, Endpoint, wait_until

BUNDLE = os.environ.get("PREBID_SERVER_JAVA_BUNDLE")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not BUNDLE, reason="PREBID_SERVER_JAVA_BUNDLE is not set")]

ACCOUNT = {"id": "1", "hooks": {"modules": {"optable-targeting": {"tenant": "t", "origin": "o"}}}}
FOUND = {"source": "found.example", "uids": [{"id": "found-by-optable"}]}


class UnixEndpoint(Endpoint):
    """Prebid Server's TCP ports listen on every address, so the test gives it none."""

    def connect(self):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect(str(self.port))
        return connection


def start_prebid_server(folder, cleanup, node, optable, bidder, nothing):
    settings = {
        "spring.config.additional-location": ROOT / "examples/prebid-server-java-optable.yaml",
        "cache.host": f"127.0.0.1:{node.public.port}",
        "storage.pbc.call-timeout-ms": 5000,
        "server.http.enabled": "false",
        "admin.port": "false",
        "server.unix-socket.enabled": "true",
        "server.unix-socket.path": folder / "pbs.sock",
        "vertx.init-timeout-ms": 60000,
        "adapters.generic.enabled": "true",
        "adapters.generic.endpoint": bidder.url,
        "currency-converter.external-rates.enabled": "false",
        "gdpr.default-value": 0,
        "gdpr.vendorlist.live.url": nothing.url,
        "gdpr.vendorlist.live.startup-cache-dir": folder / "v3",
        "settings.filesystem.settings-filename": folder / "accounts.yaml",
    }
    for version in ("v2", "v3"):
        settings[f"gdpr.vendorlist.{version}.cache-dir"] = folder / version
        settings[f"gdpr.vendorlist.{version}.http-endpoint-template"] = nothing.url + "/{VERSION}"
    (folder / "accounts.yaml").write_text(json.dumps({"accounts": [ACCOUNT]}))
    (folder / "stored").mkdir()
    for kind in ("stored-requests", "stored-imps", "stored-responses", "profiles", "categories"):
        settings[f"settings.filesystem.{kind}-dir"] = folder / "stored"
    environment = os.environ | {
        "ADSTATE_API_KEY": PBS["x-pbc-api-key"],
        "OPTABLE_ENDPOINT": optable.url + "/v2/targeting?t={TENANT}&o={ORIGIN}",
    }
    command = [os.environ.get("PEER_JAVA", "java"), "-XX:TieredStopAtLevel=1", "-jar", BUNDLE]
    command += [f"--{name}={value}" for name, value in settings.items()]
    log_file = folder / "pbs.log"
    with log_file.open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    cleanup.callback(process.wait)
    cleanup.callback(process.kill)
    wait_until(lambda: (folder / "pbs.sock").exists() or process.poll() is not None, 120, "Prebid Server")
    assert process.poll() is None, log_file.read_text()[-3000:]
    return UnixEndpoint(folder / "pbs.sock")


def test_optable_is_not_asked_again_about_a_user_whom_adstate_holds(
    start_node, start_mock, tmp_path, cleanup
):
    node = start_node({"callers": CALLERS, "applications": {"prebid-Java": {"callers": ["pbs"]}}})
    optable = start_mock(lambda _: (200, {}, json.dumps({"ortb2": {"user": {"eids": [FOUND]}}})))
    bidder = start_mock(lambda _: (204, {}, ""))
    prebid = start_prebid_server(
        tmp_path, cleanup, node, optable, bidder, start_mock(lambda _: (404, {}, ""))
    )

    def is_enriched():
        request = {
            "id": "1",
            "tmax": 5000,
            "ext": {"prebid": {"debug": 1, "trace": "basic"}},
            "site": {"page": "https://news.example/", "publisher": {"id": "1"}},
            "device": {"ip": "203.0.113.7"},
            "user": {"ext": {"optable": {"email": "hashed+e/mail=", "zip": "12345"}}},
            "imp": [
                {"id": "1", "banner": {"w": 300, "h": 250}, "ext": {"prebid": {"bidder": {"generic": {}}}}}
            ],
        }
        before = len(bidder.requests)
        reply = prebid.post("/openrtb2/auction", json=request)
        assert reply.status == 200, reply.text
        print(reply.json()["ext"]["prebid"].get("modules"))  # Shown if the test fails.
        return any(b"found-by-optable" in sent.body for sent in bidder.requests[before:])

    wait_until(is_enriched)  # A cold JVM can overrun the hook's time.
    assert node.metric("adstate_cache_writes_total", application="prebid-Java") >= 1
    node.stop()
    node.configure(node.config | {"port": node.public.port})
    node.start()

    optable.requests.clear()
    wait_until(is_enriched)
    assert optable.requests == []
    assert node.metric("adstate_cache_reads_total", application="prebid-Java", outcome="hit") >= 1
