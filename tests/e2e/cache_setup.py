"""What the tests of /cache, /storage and peers share."""

import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import yaml
from harness import Node, adstate

PBS = {"x-pbc-api-key": "pbs-key-0123456789abcdef"}
VENDOR = {"x-pbc-api-key": "vendor-key-0123456789abcdef"}
CALLERS = {"pbs": {"api_key": PBS["x-pbc-api-key"]}, "vendor": {"api_key": VENDOR["x-pbc-api-key"]}}
ABSENT_ID = "00000000-0000-4000-8000-000000000000"
MEBIBYTE = 1 << 20


def with_modules(ads=None, modules=None, **config):
    """Ads and `moduledata`, both in memory. `pbs` is a caller of both, and `vendor` only of the second."""
    applications = {
        "adstorage": {"callers": ["pbs"]} | (ads or {}),
        "moduledata": {"store": "modules", "callers": ["pbs", "vendor"]} | (modules or {}),
    }
    stores = {"modules": {"type": "memory", "max_bytes": 64 * MEBIBYTE}}
    return {"callers": CALLERS, "stores": stores, "applications": applications} | config


@contextmanager
def shared_node(config):
    """For a fixture that a module's tests share."""
    with tempfile.TemporaryDirectory() as folder:
        node = Node(Path(folder), config).start()
        try:
            yield node
        finally:
            node.stop()


def check(folder, config):
    """Runs `adstate check` on the configuration."""
    file = folder / "checked.yaml"
    file.write_text(yaml.safe_dump(config))
    return adstate("check", "--config", file, cwd=folder)


def xml(value="<VAST/>", **members):
    return {"type": "xml", "value": value} | members


def text(value="note", **members):
    return {"type": "text", "value": value} | members


def post(endpoint, *puts, headers=(), path="/cache"):
    return endpoint.post(path, json={"puts": list(puts)}, headers=headers)


def ids_of(reply):
    assert reply.status == 200, reply.text
    return [response["uuid"] for response in reply.json()["responses"]]


def put(endpoint, one, **options):
    """Stores one put, and returns its id."""
    (uuid,) = ids_of(post(endpoint, one, **options))
    return uuid


def get(endpoint, uuid, headers=(), method="GET", **parameters):
    return endpoint.request(method, "/cache?" + urlencode({"uuid": uuid} | parameters), headers=headers)


def save(endpoint, key, value="v", headers=PBS, **members):
    entry = {"key": key, "type": "text", "value": value, "application": "moduledata"} | members
    return endpoint.post("/storage", json=entry, headers=headers)


def load(endpoint, key, application="moduledata", headers=PBS, method="GET"):
    return endpoint.request(method, "/storage?" + urlencode({"k": key, "a": application}), headers=headers)


def granted_ttl(node, one, **options):
    """Stores one put, and returns the TTL that it was given."""
    before = node.metric("puts_backend_request_ttl_sum")
    put(node.public, one, **options)
    return node.metric("puts_backend_request_ttl_sum") - before
