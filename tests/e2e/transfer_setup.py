"""A configuration to run `adstate identity` on, and records to give it."""

import json
import time

from edge_setup import edge_config
from harness import Node, adstate

YEAR = 365 * 24 * 3600
NOW = int(time.time())
UNUSED_URL = "http://127.0.0.1:9"


def ec_id(number):
    return f"{number:064x}.Reader"


def upstream_record(uid="abc", created=NOW - 1000, **fields):
    return {
        "v": 1,
        "created": created,
        "consent": {"ok": True, "updated": created},
        "geo": {"country": "US"},
        "ids": {"id5-sync.com": {"uid": uid}},
    } | fields


def upstream_tombstone(at=NOW - 10):
    return {"v": 1, "created": at, "consent": {"ok": False, "updated": at}, "geo": {"country": "ZZ"}}


def as_lines(entries):
    """(ID, record) pairs as JSON Lines."""
    return "".join(json.dumps({"ec_id": key, "entry": entry}) + "\n" for key, entry in entries)


def run_identity(node, *arguments, **options):
    return adstate("identity", *arguments, "--config", node.config_file, **options)


def import_text(node, text):
    return run_identity(node, "import", "-", input=text)


def exported(node):
    """{ID: record}"""
    result = run_identity(node, "export")
    assert result.returncode == 0, result.stderr
    return {line["ec_id"]: line["entry"] for line in map(json.loads, result.stdout.splitlines())}


def stopped_node(tmp_path):
    """A node that has not been started."""
    return Node(tmp_path / "stopped", edge_config(UNUSED_URL, UNUSED_URL))
