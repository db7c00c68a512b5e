"""`adstate identity export` and `import`, on files."""

import base64
import json
import stat
from pathlib import Path

import pytest
from edge_setup import ID5, LIVERAMP, OPTED_OUT, ec_cookie
from harness import Node
from transfer_setup import (
    NOW,
    YEAR,
    as_lines,
    ec_id,
    exported,
    import_text,
    run_identity,
    stopped_node,
    upstream_record,
    upstream_tombstone,
)


@pytest.fixture
def stopped(tmp_path):
    return stopped_node(tmp_path)


def test_a_backup_of_a_running_server_restores_the_same_records(edge, start_edge, tmp_path):
    reader, leaver = edge.mint({ID5: "first"}, stamp=1000), edge.mint({ID5: "gone"})
    edge.batch([(reader, "pushed", 7)], LIVERAMP)
    edge.navigate(leaver, headers=OPTED_OUT)
    backup = tmp_path / "backup.jsonl"
    result = run_identity(edge.node, "export", backup)
    assert "exported 1 records and 1 tombstones" in result.stderr
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert stat.S_IMODE((edge.node.folder / "data/identity.socket").stat().st_mode) == 0o600
    assert "gone" not in backup.read_text()

    other = start_edge()
    result = run_identity(other.node, "import", backup)
    assert result.returncode == 0 and "through the running server" in result.stderr
    assert other.lookup(reader)["entry"] == edge.lookup(reader)["entry"]
    assert ec_cookie(other.navigate(leaver)) == ""

    edge.node.kill()
    assert exported(edge.node) == exported(other.node)


def test_an_upstream_record_keeps_every_field(stopped):
    record = upstream_record(
        consent={"tcf": "CP", "gpp": "DBAB", "ok": True, "updated": NOW - 900},
        geo={"country": "US", "region": "CA", "asn": 64500, "dma": 807},
        pub_properties={"origin_domain": "a.example", "seen_domains": ["a.example", "b.example"]},
        device={"is_mobile": 1, "ja4_class": "t13d", "platform_class": "ios", "known_browser": True},
    )
    older_form = record | {
        "pub_properties": {"origin_domain": "a.example", "seen_domains": {"b.example": {}}}
    }
    assert import_text(stopped, as_lines([(ec_id(1), record), (ec_id(2), older_form)])).returncode == 0
    first, second = exported(stopped).values()
    entry = {"uid": "abc", "origin": "browser", "seen_ms": record["created"] * 1000}
    assert first == record | {"expires": record["created"] + YEAR, "ids": {ID5: entry}}
    assert second["pub_properties"]["seen_domains"] == ["b.example"]


def test_every_spelling_of_a_line_gives_the_same_record(stopped):
    record = upstream_record("é")
    text = json.dumps(record)
    lines = [
        {"ec_id": ec_id(0xA1), "entry": record},
        {"ec_id": ec_id(0xA2)} | record,
        {"key": ec_id(0xA3), "value": text},
        {"key": ec_id(0xA4), "value": base64.b64encode(text.encode()).decode()},
        {"ec_id": ec_id(0xA5).replace("a5", "A5"), "entry": record | {"v": 1.0, "created": str(NOW - 1000)}},
    ]
    file = stopped.folder / "saved on windows.jsonl"
    file.write_bytes(
        "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines).encode("utf-8-sig")
    )
    assert run_identity(stopped, "import", file).returncode == 0
    records = exported(stopped)
    assert list(records) == [ec_id(number) for number in range(0xA1, 0xA6)]
    assert all(entry == records[ec_id(0xA1)] for entry in records.values())
    assert records[ec_id(0xA1)]["ids"][ID5]["uid"] == "é"


@pytest.mark.parametrize("running", [False, True])
def test_only_a_tombstone_replaces_anything(stopped, cleanup, running):
    if running:
        cleanup.callback(stopped.start().stop)
    kept, withdrawn, dead, late, early = map(ec_id, range(5))
    old = upstream_record("old")
    import_text(stopped, as_lines([(kept, old), (withdrawn, old), (dead, upstream_tombstone())]))
    before = exported(stopped)

    new, tombstone = upstream_record("new", NOW), upstream_tombstone(NOW)
    entries = [(kept, new), (withdrawn, tombstone), (dead, new), (dead, tombstone)]
    entries += [(late, new), (late, tombstone), (early, tombstone), (early, new)]
    result = import_text(stopped, as_lines(entries))
    assert "2 added, 2 withdrawn, 4 already present, 0 expired, 0 refused" in result.stderr
    after = exported(stopped)
    assert (after[kept], after[dead]) == (before[kept], before[dead])
    assert after[withdrawn] == tombstone | {"expires": before[withdrawn]["expires"]}
    assert not after[late]["consent"]["ok"] and not after[early]["consent"]["ok"]


def test_no_expiry_is_extended(stopped):
    records = [
        upstream_record(expires=NOW + 5000),
        upstream_record(expires=NOW + 2 * YEAR),
        upstream_record(created=NOW + YEAR),
        upstream_record(created=NOW - YEAR - 1),
    ]
    result = import_text(stopped, as_lines((ec_id(i), record) for i, record in enumerate(records)))
    assert "3 added" in result.stderr and "1 expired" in result.stderr
    soon, capped, future = (entry["expires"] for entry in exported(stopped).values())
    assert (soon, capped) == (NOW + 5000, NOW - 1000 + YEAR)
    assert future < NOW + YEAR + 3600


def test_bad_lines_are_named_and_the_rest_is_imported(stopped):
    good = as_lines([(ec_id(1), upstream_record())])
    at_limit = as_lines([(ec_id(2), upstream_record())]).strip().ljust(1 << 20)
    bad = as_lines([("private-id", upstream_record()), (ec_id(3), upstream_record("private-uid" * 50))])
    result = import_text(stopped, f'{{"cut\n{bad}{at_limit} \n{at_limit}\n{good}')
    assert result.returncode == 1
    for problem in (
        "line 1: not one whole JSON",
        "line 2: its ID",
        "line 3: /ids/*/uid",
        "line 4: over 1 MiB",
    ):
        assert problem in result.stderr
    assert "private" not in result.stderr and ec_id(3) not in result.stderr
    assert list(exported(stopped)) == [ec_id(1), ec_id(2)]


def test_many_records_cross_batches_and_pages(edge):
    entries = [(ec_id(number), upstream_record(f"uid-{number}")) for number in range(1300)]
    assert "1300 added" in import_text(edge.node, as_lines(entries)).stderr
    uids = {key: entry["ids"][ID5]["uid"] for key, entry in exported(edge.node).items()}
    assert uids == {key: entry["ids"][ID5]["uid"] for key, entry in entries}


def test_mistakes_are_explained(stopped, tmp_path):
    def failure(node, *arguments):
        result = run_identity(node, *arguments)
        assert result.returncode == 1
        return result.stderr

    assert "there is no store at" in failure(stopped, "export")
    assert "line 1: a JSON array" in import_text(stopped, "[]").stderr
    assert "give a FILE" in failure(stopped, "import")
    assert "cannot read" in failure(stopped, "import", tmp_path / "missing")
    assert "cannot read" in failure(stopped, "import", tmp_path)
    assert "cannot write" in failure(stopped, "export", tmp_path / "missing/file")
    assert "not a regular file" in failure(stopped, "export", tmp_path)
    assert "no identity block" in failure(Node(tmp_path / "cache", {}), "export")


def test_a_server_that_cannot_be_reached_is_named(edge):
    Path(edge.node.config["data_dir"], "identity.socket").unlink()
    assert "another adstate is using" in run_identity(edge.node, "export").stderr
