"""The real Prebid Servers with one mock bidder, and Java Prebid Cache. None fetches from outside."""

import http.client
import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml
from fleet import peer_path
from harness import Endpoint, free_port, wait_until


def start_go_server(start_program, folder, bidder_url, dead_end_url, **more):
    """It needs its source's `static` folder: beside the program, or in a `prebid-server` folder beside it."""
    program = peer_path("PREBID_SERVER_GO")
    beside = Path(program).resolve().parent
    static = next(path for path in (beside / "static", beside / "prebid-server/static") if path.is_dir())
    folder = folder / "prebid-server"
    folder.mkdir()
    (folder / "static").symlink_to(static)
    server = Endpoint(free_port())
    config = {
        "host": "127.0.0.1",
        "port": server.port,
        "admin": {"enabled": False},
        "gdpr": {"enabled": False, "default_value": "0", "live_gvl_refresh_interval_seconds": 0},
        "currency_converter": {"fetch_url": "", "fetch_interval_seconds": 0},
        "adapters": {info.stem: {"disabled": True} for info in static.glob("bidder-info/*.yaml")}
        | {"appnexus": {"endpoint": bidder_url, "modifyingVastXmlAllowed": True}},
    }
    (folder / "pbs.yaml").write_text(yaml.safe_dump(config | more))
    # No setting stops its first fetch of the vendor list, so all that is not loopback goes to a dead end.
    proxies = {"HTTP_PROXY": dead_end_url, "HTTPS_PROXY": dead_end_url}
    start_program([program], server.port, 60, cwd=folder, env=proxies)
    return server


def start_java_cache(start_program, folder, settings, *arguments):
    """Java Prebid Cache, with the settings as the folder's application.yml."""
    command = [peer_path("PEER_JAVA"), "-XX:TieredStopAtLevel=1", "-jar", peer_path("PREBID_CACHE_JAVA")]
    java = Endpoint(free_port())
    (folder / "application.yml").write_text(yaml.safe_dump(settings | {"server.address": "127.0.0.1"}))
    start_program([*command, f"--server.port={java.port}", *arguments], java.port, 180, cwd=folder)
    return java


def server_java():
    """Prebid Server Java may need a newer JDK than Java Prebid Cache."""
    return os.environ.get("PREBID_SERVER_JDK_JAVA") or peer_path("PEER_JAVA")


@dataclass
class SocketEndpoint(Endpoint):
    path: str = ""

    def connect(self):
        connection = http.client.HTTPConnection("localhost")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.settimeout(60)
        connection.sock.connect(self.path)
        return connection


@contextmanager
def java_server(bidder_url, dead_end_url, settings):
    """It listens on a Unix socket, since its TCP ports cannot be kept to loopback."""
    command = [server_java(), "-XX:TieredStopAtLevel=1", "-jar", peer_path("PREBID_SERVER_JAVA")]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path, log_file = folder / "pbs.sock", folder / "pbs.log"
        (folder / "stored").mkdir()
        (folder / "accounts.yaml").write_text("accounts: [{id: news, auction: {events: {enabled: true}}}]")
        stored = (
            f"{kind}-dir" for kind in ("stored-requests", "stored-imps", "profiles", "stored-responses")
        )
        lists = {"cache-dir": "stored", "http-endpoint-template": dead_end_url}
        config = {
            "server.http.enabled": False,
            "server.unix-socket": {"enabled": True, "path": str(path)},
            "admin.port": False,
            "adapters.appnexus": {"enabled": True, "endpoint": bidder_url},
            "currency-converter.external-rates.enabled": False,
            "gdpr": {"enabled": False, "default-value": 0},
            "gdpr.vendorlist": {
                "v2": lists,
                "v3": lists,
                "live": {"url": dead_end_url, "startup-cache-dir": "stored"},
            },
            "settings.filesystem": {"settings-filename": "accounts.yaml", "categories-dir": "stored"}
            | dict.fromkeys(stored, "stored"),
        }
        (folder / "application.yaml").write_text(yaml.safe_dump(config | settings))
        with (
            log_file.open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
        ):
            try:
                wait_until(lambda: path.exists() or process.poll() is not None, 240, "Prebid Server Java")
                assert process.poll() is None, log_file.read_text()[-6000:]
                yield SocketEndpoint(0, path=str(path))
            finally:
                process.kill()
