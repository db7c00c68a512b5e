"""What `adstate check` makes of the blocks of Cassandra, Aerospike and Ignite."""

import pytest
from edge_setup import edge_config
from fleet import ads_on
from harness import Node, adstate

CASSANDRA = {"type": "cassandra", "hosts": ["127.0.0.1"], "keyspace": "prebid"}
AEROSPIKE = {"type": "aerospike", "hosts": ["127.0.0.1"], "namespace": "prebid"}
IGNITE = {"type": "ignite", "url": "http://127.0.0.1:8080", "cache": {"name": "prebid"}}
GO_BLOCKS = {
    "cassandra": {"hosts": "127.0.0.1", "keyspace": "prebid", "default_ttl_seconds": 2400},
    "aerospike": {
        "host": "localhost",
        "hosts": ["127.0.0.1"],
        "port": 3000,
        "namespace": "prebid",
        "user": "ads",
        "password": "a-secret",
        "default_ttl_seconds": 3600,
        "max_read_retries": 2,
        "max_write_retries": 0,
        "connection_idle_timeout_seconds": 55,
        "connection_queue_size": 256,
    },
    "ignite": {
        "scheme": "https",
        "host": "127.0.0.1",
        "port": 8080,
        "secure": True,
        "headers": {"Authorization": "a-secret"},
        "cache": {"name": "prebid", "create_on_start": True},
    },
}


def check(folder, config):
    result = adstate("check", "--config", Node(folder, config).config_file)
    return result.returncode, result.stdout + result.stderr


@pytest.mark.parametrize("kind", GO_BLOCKS)
def test_every_key_of_gos_block_is_accepted(tmp_path, kind):
    code, output = check(tmp_path, {"backend": {"type": kind} | GO_BLOCKS, "compression": {"type": "none"}})
    assert code == 0 and "a-secret" not in output, output


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (ads_on(CASSANDRA | {"hosts": []}), "at least one node"),
        (ads_on(CASSANDRA | {"keyspace": 'a"; DROP'}), "letters, digits and underscores"),
        (ads_on(CASSANDRA | {"keyspace": "k" * 49}), "1 to 48"),
        (ads_on(CASSANDRA | {"table": "cache"}), "Go Prebid Cache's format"),
        (ads_on(CASSANDRA | {"password": "a-secret"}), "must be set beside password"),
        (ads_on(CASSANDRA, format="java"), "Cassandra"),
        (ads_on(AEROSPIKE | {"hosts": []}), "at least one node"),
        (ads_on(AEROSPIKE | {"namespace": "a\nb"}), "1 to 31"),
        (ads_on(AEROSPIKE | {"set": "uuid"}), "Go Prebid Cache's format"),
        (ads_on({"type": "ignite", "cache": {"name": "prebid"}}), "url"),
        (ads_on(IGNITE, format="go"), "compression.type: none"),
        (
            edge_config("http://127.0.0.1:1", "http://127.0.0.1:1", {"store": "a"}, stores={"a": IGNITE}),
            "identity.store",
        ),
    ],
)
def test_a_bad_block_is_refused_with_its_cause(tmp_path, config, cause):
    code, output = check(tmp_path, config)
    assert code == 1 and cause in output, output
