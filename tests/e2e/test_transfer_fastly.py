"""Import from Fastly KV, on a stand-in that follows Fastly's documented HTTP API."""

import base64
import json
import time
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from transfer_setup import ec_id, exported, run_identity, stopped_node, upstream_record, upstream_tombstone

TOKEN = "a-fastly-token"
KEYS = "/resources/stores/kv/store-id/keys"


class FastlyKv:
    """An item of None is listed, but gone when it is read. `faults` are the next answers."""

    def __init__(self):
        self.items, self.faults, self.times = {}, [], []

    def __call__(self, request):
        self.times.append(time.monotonic())
        url = urlsplit(request.target)
        if request.headers["Fastly-Key"] != TOKEN:
            return 401, {}, "{}"
        if self.faults:
            return self.faults.pop(0)
        if url.path == KEYS:
            return 200, {}, json.dumps(self.list({k: v[0] for k, v in parse_qs(url.query).items()}))
        item = self.items.get(unquote(url.path.removeprefix(f"{KEYS}/")))
        return (404, {}, "{}") if item is None else (200, {"generation": "1"}, json.dumps(item))

    def list(self, query):
        after = base64.b64decode(query.get("cursor", "")).decode()
        keys = sorted(key for key in self.items if key > after and key.startswith(query.get("prefix", "")))
        page = keys[: int(query["limit"])]
        more = {"next_cursor": base64.b64encode(page[-1].encode()).decode()} if len(keys) > len(page) else {}
        return {"data": page, "meta": {"limit": len(page)} | more}


@pytest.fixture
def stopped(tmp_path):
    return stopped_node(tmp_path)


@pytest.fixture
def fastly():
    return FastlyKv()


@pytest.fixture
def run_import(stopped, fastly, start_mock):
    mock = start_mock(fastly)

    def run(*extra, token=TOKEN, store="store-id", rate=5000):
        arguments = ["--fastly-store", store, "--fastly-url", mock.url, "--fastly-rate", rate, *extra]
        result = run_identity(stopped, "import", *arguments, env={"FASTLY_API_TOKEN": token})
        assert all(request.method == "GET" for request in mock.requests)
        assert TOKEN not in result.stderr and "Reader" not in result.stderr
        return result

    return run


def test_every_page_is_imported(stopped, fastly, run_import):
    records = {ec_id(number): upstream_record(f"uid-{number}") for number in range(230)}
    fastly.items = records | {ec_id(230): upstream_tombstone(), ec_id(231): None, "settings/a b": {}}
    result = run_import()
    assert result.returncode == 0, result.stderr
    assert "listed 233 keys: 1 are not EC IDs, 1 were gone when read" in result.stderr
    stored = exported(stopped)
    assert not stored.pop(ec_id(230))["consent"]["ok"]
    assert [entry["ids"]["id5-sync.com"]["uid"] for entry in stored.values()] == [
        f"uid-{n}" for n in range(230)
    ]


def test_a_second_import_brings_later_withdrawals(stopped, fastly, run_import):
    fastly.items = {ec_id(1): upstream_record(), "f" + ec_id(2)[1:]: upstream_record()}
    assert "1 added" in run_import("--fastly-prefix", "0").stderr
    fastly.items[ec_id(1)] = upstream_tombstone()
    assert "1 added, 1 withdrawn" in run_import().stderr
    assert not exported(stopped)[ec_id(1)]["consent"]["ok"]


def test_it_waits_when_throttled_and_retries_errors(fastly, run_import):
    fastly.items = {ec_id(1): upstream_record()}
    fastly.faults = [(429, {"Retry-After": "1"}, ""), (503, {}, "")]
    assert "1 added" in run_import().stderr
    assert fastly.times[1] - fastly.times[0] >= 0.9


def test_it_keeps_to_its_rate(fastly, run_import):
    fastly.items = {ec_id(number): upstream_record() for number in range(20)}
    start = time.monotonic()
    assert "20 added" in run_import(rate=20).stderr
    assert fastly.times[-1] - start >= 0.9


def test_failures_are_explained(fastly, run_import):
    def failure(**options):
        result = run_import(**options)
        assert result.returncode == 1
        return result.stderr

    assert "set FASTLY_API_TOKEN" in failure(token="")
    assert "401; check the token" in failure(token="wrong")
    assert "no such KV store" in failure(store="other")
    fastly.faults = [(200, {}, "<html>")]
    assert "not in the expected form" in failure()
    fastly.items = {ec_id(1): upstream_record(v=2), ec_id(2): upstream_record()}
    problems = failure()
    assert "key number 1: /v is above 1" in problems and "1 added" in problems


def test_the_token_is_sent_in_the_clear_only_to_a_loopback_address(stopped, fastly, start_mock):
    by_name = f"http://localhost:{start_mock(fastly).port}"
    arguments = ["--fastly-store", "store-id", "--fastly-url", by_name]
    result = run_identity(stopped, "import", *arguments, env={"FASTLY_API_TOKEN": TOKEN})
    assert "must be https" in result.stderr
    assert not fastly.times
