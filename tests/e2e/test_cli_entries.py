"""adstate put, get and keygen."""

import json
import socket
import stat
import subprocess

import pytest
from cache_setup import ABSENT_ID, PBS, get, load, with_modules
from harness import BINARY, adstate, clean_environment, make_certificate
from vast import vast

API_KEY = PBS["x-pbc-api-key"]
MODULE = ("-a", "moduledata", "-m", "mine")
BOM = "\ufeff"


def client_of(url, **variables):
    def run(*arguments, **options):
        return adstate(*arguments, env={"ADSTATE_URL": url} | variables, **options)

    return run


def output(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def node(start_node):
    return start_node(with_modules())


def test_an_ad_needs_no_proof(node):
    run, document = client_of(node.public.url), vast(20000, 1).replace("\r", "")
    uuid = output(run("put", "--ttl", 300, input=BOM + document)).strip()
    reply = get(node.public, uuid)
    assert (reply.text, reply.headers["Content-Type"]) == (document, "application/xml")
    assert output(run("get", uuid)) == document

    uuid = output(run("put", "-t", "json", "-v", '{"adm": "x"}')).strip()
    assert json.loads(output(run("get", uuid))) == {"adm": "x"}
    assert run("get", ABSENT_ID).returncode == 2
    too_large = run("put", input="x" * 300_000)
    assert (too_large.returncode, "262144" in too_large.stderr) == (1, True)


def test_an_ad_is_never_overwritten(node):
    run = client_of(node.public.url, ADSTATE_API_KEY=API_KEY)
    assert output(run("put", "chosen", "-v", "<first/>")) == "chosen\n"
    assert run("put", "chosen", "-v", "<second/>").returncode == 3
    assert output(run("get", "chosen")) == "<first/>"


def test_module_data_with_conditions(node, tmp_path):
    key_file, etag_file = tmp_path / "api.key", tmp_path / "etag"
    key_file.write_bytes(f"{BOM}{API_KEY}\r\n\r\n".encode())
    run, options = client_of(node.public.url), (*MODULE, "--api-key-file", key_file)
    etag = output(run("put", "k", "-v", "hi", "--if-absent", *options)).strip()
    assert load(node.public, "module.mine.k").json()["value"] == "aGk="
    assert output(run("get", "k", "--etag-file", etag_file, *options)) == "hi"
    assert etag_file.read_text() == etag
    assert run("put", "k", "-v", "lost", "--if-absent", *options).returncode == 3
    assert output(run("put", "k", "-v", "plain", "--plain-text", "--if-match", etag, *options))
    assert run("put", "k", "-v", "lost", "--if-match", etag, *options).returncode == 3
    assert run("put", "k", "-v", "lost", "--if-match", "", *options).returncode == 1
    assert output(run("get", "k", "--plain-text", *options)) == "plain"


def test_any_bytes_come_back_exactly(node):
    value = bytes(range(256)) * 500
    environment = clean_environment({"ADSTATE_URL": node.public.url, "ADSTATE_API_KEY": API_KEY})
    subprocess.run([BINARY, "put", "k", *MODULE], input=value, env=environment, check=True)
    assert subprocess.check_output([BINARY, "get", "k", *MODULE], env=environment) == value


def test_a_generated_key_signs_over_tls(start_node, tmp_path):
    key_file = tmp_path / "vendor.pem"
    public_key = output(adstate("keygen", key_file)).strip()
    private_key = key_file.read_text()
    assert stat.S_IMODE(key_file.stat().st_mode) == 0o600
    assert adstate("keygen", key_file).returncode == 1
    assert key_file.read_text() == private_key

    tls = make_certificate(tmp_path / "tls")
    config = with_modules(tls=tls)
    config["callers"] = config["callers"] | {"vendor": {"public_key": public_key}}
    url, options = start_node(config).public.url, (*MODULE, "--caller", "vendor")
    trusting = (*options, "--ca-file", tls["certificate_file"])
    assert output(client_of(url)("put", "k", "-v", "signed", "--private-key-file", key_file, *trusting))
    run = client_of(url, ADSTATE_PRIVATE_KEY=private_key.replace("\n", "\r\n"))
    assert output(run("get", "k", *trusting)) == "signed"
    untrusted = run("get", "k", *options)
    assert (untrusted.returncode, "certificate" in untrusted.stderr) == (4, True)


@pytest.mark.parametrize(
    ("arguments", "code", "reason"),
    [
        (("get", "absent", *MODULE), 2, "no such entry"),
        (("get", "k", "-a", "unknown"), 1, "Invalid application"),
        (("get", "k", *MODULE, "--api-key-file", "absent.key"), 1, "cannot read absent.key"),
        (("get", "k", *MODULE, "--url", "127.0.0.1"), 1, "the URL must be like"),
        (("put", "-v", "x", *MODULE), 1, "the key is empty"),
        (("put", "k", "-v", "", *MODULE), 1, "the value is empty"),
        (("put", "k", "-t", "json", "-v", "{", *MODULE), 1, "not JSON"),
        (("put", "k", "-v", "x", "--if-absent"), 107, "requires --application"),
    ],
)
def test_a_refusal_has_its_exit_code_and_reason(node, arguments, code, reason):
    result = client_of(node.public.url, ADSTATE_API_KEY=API_KEY)(*arguments)
    assert (result.returncode, result.stdout) == (code, "")
    assert reason in result.stderr


def test_input_has_a_limit(node):
    result = client_of(node.public.url)("put", input="x" * ((32 << 20) + 1))
    assert (result.returncode, result.stderr) == (1, "the value is over 32 MiB\n")


@pytest.mark.parametrize(
    ("status", "body", "code"),
    [(404, "no /user-id here", 1), (200, "<html>", 4), (307, "", 4), (503, "", 4), (200, None, 4)],
)
def test_another_servers_answer_is_neither_a_miss_nor_a_value(start_mock, status, body, code):
    body = '{"type":"xml","value":"v"}' + " " * (64 << 20) if body is None else body
    mock = start_mock(lambda _: (status, {"Location": "/elsewhere"}, body))
    result = client_of(mock.url)("get", "user-id", *MODULE)
    assert (result.returncode, result.stdout, len(mock.requests)) == (code, "", 1)
    assert "user-id" not in result.stderr


def test_a_hanging_server_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        result = client_of(f"http://127.0.0.1:{silent.getsockname()[1]}")("get", "k", "--timeout-ms", 50)
    assert (result.returncode, result.stderr) == (4, "adstate did not answer in time\n")
