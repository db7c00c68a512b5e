"""Runs the real binary, and the servers around it, on loopback."""

import http.client
import json as jsonlib
import os
import random
import re
import signal
import socket
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("ADSTATE_BINARY", ROOT / "build/release/adstate")).resolve()
# Every server runs under this cap, in bytes, so that no limit is tried in endless memory. Sanitizers cannot.
MEMORY_CAP = ["prlimit", f"--data={cap}"] if (cap := os.environ.get("MEMORY_CAP")) else []
SHARED = ROOT.parent / "shared"


def wait_until(condition, seconds=20, what="the condition"):
    """Polls until the function returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.01)
    return result


def free_port():
    """A port from outside the range that outgoing connections use."""
    while True:
        port = random.SystemRandom().randrange(12000, 22000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def make_certificate(folder, names=("localhost",)):
    """Writes a self-signed pair for the names and 127.0.0.1, and returns a listener's `tls` block."""
    folder.mkdir(exist_ok=True)
    pair = {"certificate_file": str(folder / "cert.pem"), "key_file": str(folder / "key.pem")}
    alternatives = ",".join([*(f"DNS:{name}" for name in names), "IP:127.0.0.1"])
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    command += ["-subj", f"/CN={names[0]}", "-addext", f"subjectAltName={alternatives}"]
    command += ["-keyout", pair["key_file"], "-out", pair["certificate_file"]]
    subprocess.run(command, check=True, capture_output=True)
    return pair


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        return jsonlib.loads(self.body)


@dataclass
class Endpoint:
    port: int
    ca_file: str | None = None

    @property
    def url(self):
        return f"{'https' if self.ca_file else 'http'}://127.0.0.1:{self.port}"

    def connect(self):
        if self.ca_file:
            context = ssl.create_default_context(cafile=self.ca_file)
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=30, context=context)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def request(self, method, target, body=None, *, json=None, headers=()):
        """One request on a new connection. Headers are a dict, or pairs where a name repeats."""
        pairs = list(headers.items() if isinstance(headers, dict) else headers)
        names = {name.lower() for name, _ in pairs}
        if json is not None:
            body = jsonlib.dumps(json)
            if "content-type" not in names:
                pairs.append(("Content-Type", "application/json"))
        if isinstance(body, str):
            body = body.encode()
        if body is not None:
            pairs.append(("Content-Length", str(len(body))))
        connection = self.connect()
        try:
            connection.putrequest(method, target, skip_host="host" in names, skip_accept_encoding=True)
            for name, value in pairs:
                connection.putheader(name, value)
            connection.endheaders(body)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, target, **options):
        return self.request("GET", target, **options)

    def post(self, target, body=None, **options):
        return self.request("POST", target, body, **options)


def clean_environment(extra=None):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("ADSTATE_", "PBC_"))}
    return kept | (extra or {})


def adstate(*arguments, env=None, **options):
    """Runs a command of the binary to its end."""
    command = [BINARY, *map(str, arguments)]
    return subprocess.run(
        command, env=clean_environment(env), capture_output=True, text=True, timeout=120, **options
    )


class Node:
    """One adstate server. Its ports are the attributes `public`, `admin`, `identity` and `prometheus`."""

    def __init__(self, folder, config, env=None, wrapper=()):
        self.folder, self.env, self.wrapper = folder, env, list(wrapper)
        self.config_file = folder / "config.yaml"
        self.log_file = folder / "adstate.log"
        self.process = None
        folder.mkdir(exist_ok=True)
        self.configure(config)

    def configure(self, config):
        defaults = {"bind": "127.0.0.1", "port": 0, "admin_port": 0, "threads": 2}
        self.config = defaults | {"data_dir": str(self.folder / "data")} | config
        if "identity" in config:
            self.config["identity"] = {"port": 0} | config["identity"]
        self.config_file.write_text(yaml.safe_dump(self.config, sort_keys=False))

    def start(self):
        before = len(self.log)
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                [*MEMORY_CAP, *self.wrapper, BINARY, "serve", "--config", self.config_file],
                env=clean_environment(self.env),
                cwd=self.folder,
                stdout=log,
                stderr=log,
            )
        wait_until(lambda: "is ready" in self.log[before:] or self.process.poll() is not None, 60, "start-up")
        assert self.process.poll() is None, self.log[before:]
        for name, scheme, port in re.findall(r"(\w+) port: (https?)://\S+:(\d+)", self.log[before:]):
            block = self.config["identity"] if name == "identity" else self.config
            ca_file = block["tls"]["certificate_file"] if scheme == "https" else None
            setattr(self, name, Endpoint(int(port), ca_file))
        return self

    def stop(self):
        """Stops it in good order. A crash or a sanitizer's report fails the test."""
        if self.process:
            process, self.process = self.process, None
            process.terminate()
            try:
                assert process.wait(60) == 0, self.log[-6000:]
            finally:
                process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self):
        self.stop()
        return self.start()

    def reload(self, config=None):
        """Sends SIGHUP, and returns whether the file was accepted."""
        if config is not None:
            self.configure(config)
        before = len(self.log)
        self.process.send_signal(signal.SIGHUP)
        outcome = wait_until(lambda: re.search("reloaded|keeping the old settings", self.log[before:]))
        return outcome[0] == "reloaded"

    @property
    def log(self):
        return self.log_file.read_text() if self.log_file.exists() else ""

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        total = 0.0
        pattern = rf"^{name}(?:\{{(.*)\}})? (\S+)$"
        for rendered, value in re.findall(pattern, self.admin.get("/metrics").text, re.MULTILINE):
            if labels.items() <= dict(re.findall(r'(\w+)="([^"]*)"', rendered)).items():
                total += float(value)
        return total


@dataclass
class Received:
    method: str
    target: str
    headers: Message
    body: bytes

    def json(self):
        return jsonlib.loads(self.body)


class Mock:
    """A server that records requests. `answer(received)` gives (status, headers, body)."""

    def __init__(self, answer, tls=None, port=0):
        self.answer, self.requests = answer, []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def read_body(self):
                if "Transfer-Encoding" not in self.headers:
                    return self.rfile.read(int(self.headers.get("Content-Length", 0)))
                body = b""
                while size := int(self.rfile.readline(), 16):
                    body += self.rfile.read(size + 2)[:-2]
                self.rfile.readline()
                return body

            def serve(self):
                received = Received(self.command, self.path, self.headers, self.read_body())
                mock.requests.append(received)
                status, headers, body = mock.answer(received)
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in headers.items() if isinstance(headers, dict) else headers:
                    self.send_header(name, value)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = do_OPTIONS = do_PATCH = serve

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 256
            block_on_close = False

        self.server = Server(("127.0.0.1", port), Handler)
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(tls["certificate_file"], tls["key_file"])
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()
