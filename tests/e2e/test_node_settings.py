"""Start-up, `adstate check` and SIGHUP."""

import json
import re
import resource
import ssl

import pytest
import yaml
from harness import adstate, free_port, make_certificate

KEY = "a-key-that-is-long-enough-0123456789"
PUT = {"puts": [{"type": "xml", "value": "<VAST/>"}]}


def modules(key):
    return {"callers": {"pbs": {"api_key": key}}, "applications": {"moduledata": {"callers": ["pbs"]}}}


def check(tmp_path, text, **options):
    (tmp_path / "config.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return adstate("check", cwd=tmp_path, **options)


def test_check_prints_settings_that_hide_secrets_and_starts_nothing(tmp_path):
    result = check(tmp_path, yaml.safe_dump(modules(KEY)), env={"PBC_PORT": "2000"})
    assert (result.returncode, result.stderr) == (0, "")
    assert KEY not in result.stdout
    printed = yaml.safe_load(result.stdout)
    assert (printed["port"], printed["admin_bind"]) == (2000, "127.0.0.1")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("\nadmin_prot: 1", 'config.yaml:2: unknown key "admin_prot"; the nearest known key is "admin_port"'),
        ("stores: {a: {type: rediss}}", "config.yaml:1: stores.a.type must be one of disk, memory, redis"),
        ('port: 1\ndata_dir: "a\nthreads: 1\n', "config.yaml:2: not valid YAML: this quote is never closed"),
        ("log:\n\tlevel: info", "use plain spaces, not tabs"),
        ('{"port": 1},', "a stray comma"),
        ("callers:\n a:\n  api_key: #x\n  networks: [10.0.0.0/8]", "callers.a.api_key has no value"),
        ("stores: {a: {}}", "stores.a.type is required"),
        ("stores: {../a: {type: disk}}", "needs another name"),
        ("applications: {a: {store: b}}", 'applications.a.store is "b", but the stores are'),
        ("trusted_proxies: [10.0.0.0/33]", "not an address or a range"),
        ("tls: {certificate_file: a, key_file: b}", "cannot use a: No such file"),
        ("backend: {type: redis, redis: {host: h, port: 1}}\napplications: {a: {}}", "belongs to one node"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_fix(tmp_path, text, problem):
    (tmp_path / "config.yaml").write_text(text)
    for command in ("check", "serve"):  # In this order, so that a file that passes is never served.
        result = adstate(command, cwd=tmp_path)
        assert result.returncode == 1
        assert problem in result.stderr


IGNITE = "stores: {a: {type: ignite, cache: {name: a}, %s}}"


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("data_dir: 'a\ncallers: {pbs: {api_key: hunter2}}\n", 1),
        ("callers: {pbs: {api_key: a,hunter2}}", 1),
        ("callers: {pbs: {api_key: *hunter2}}", 1),
        ("callers: {api_key:hunter2}", 1),
        ("tls: {certificate_file: '-----BEGIN PRIVATE KEY----- hunter2', key_file: a}", 1),
        ("stores: {a: {type: redis, hosts: ['redis://:hunter2@h:1']}}", 1),
        (IGNITE % "url: 'http://u:hunter2@h'", 1),
        (IGNITE % "url: 'http://h', headers: {Authorization:Basic hunter2}", 1),
        (IGNITE % "url: 'http://h', headers: {Authorization: Basic hunter2}", 0),
        (IGNITE % "url: 'http://h/?password=hunter2'", 0),
    ],
)
def test_check_prints_no_secret_that_is_mistyped_or_in_a_url(tmp_path, text, status):
    result = check(tmp_path, text)
    assert result.returncode == status
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("make", "limit", "problem"),
    [
        (lambda size: "#" * size, 4 << 20, "larger than"),
        (lambda values: f"a: [{'1,' * (values - 2)}]", 100_000, "100000 values"),
        (lambda levels: "a: " + "[" * levels + "]" * levels, 32, "32 levels"),
    ],
    ids=["bytes", "values", "levels"],
)
def test_a_files_limits_are_exact(tmp_path, make, limit, problem):
    assert problem not in check(tmp_path, make(limit)).stderr
    assert problem in check(tmp_path, make(limit + 1)).stderr


def test_the_variables_that_kubernetes_makes_for_a_service_set_nothing(tmp_path):
    links = {}
    for service in ("ADSTATE", "ADSTATE_IDENTITY", "PBC"):
        links |= {f"{service}_{name}": "tcp://10.0.0.1:80" for name in ("PORT", "PORT_80_TCP")}
        links |= {f"{service}_SERVICE_HOST": "10.0.0.1", f"{service}_SERVICE_PORT": "80"}
    result = check(tmp_path, "port: 2000", env=links)
    assert (result.stderr, result.stdout) == ("", check(tmp_path, "port: 2000").stdout)


def test_a_file_reads_the_same_however_it_was_saved(tmp_path):
    clean = check(tmp_path, "port: 2000\nrequest_limits:\n  max_num_values: 12\n").stdout
    typed = "\ufeff# ports\r\nport: \"2000\"\r\n\r\nrequest_limits:\r\n  max_num_values: '12'  \r\n"
    for encoding in ("utf-8", "utf-16-le"):
        assert check(tmp_path, typed.encode(encoding)).stdout == clean != ""


def test_two_servers_share_neither_a_folder_nor_a_port(start_node, tmp_path):
    first = start_node()
    result = adstate("serve", "--config", first.config_file)
    assert result.returncode == 1
    assert "another adstate is using" in result.stderr
    other = {"ADSTATE_PORT": str(first.public.port), "ADSTATE_DATA_DIR": str(tmp_path / "other")}
    assert "already in use" in adstate("serve", "--config", first.config_file, env=other).stderr


def test_a_cache_runs_without_a_data_folder_but_module_data_does_not(start_node):
    node = start_node({"data_dir": "/proc/none"})
    assert node.public.post("/cache", json=PUT).status == 200
    node.stop()
    node.configure({"data_dir": "/proc/none"} | modules(KEY))
    assert "cannot write to data_dir" in adstate("serve", "--config", node.config_file).stderr


def test_stores_are_private_in_a_data_folder_that_is_not(start_node, tmp_path):
    (tmp_path / "open").mkdir(0o755)
    start_node({"data_dir": str(tmp_path / "open")} | modules(KEY))
    assert (tmp_path / "open/stores/default").is_dir()
    assert [path for path in (tmp_path / "open").iterdir() if path.stat().st_mode & 0o077] == []


def test_sighup_adds_the_first_caller_of_ads_in_redis(start_node):
    redis = {"type": "redis", "hosts": [f"127.0.0.1:{free_port()}"]}
    node = start_node({"stores": {"a": redis}, "applications": {"adstorage": {"store": "a"}}})
    trusted = {"adstorage": {"store": "a", "callers": ["pbs"]}}
    assert node.reload(node.config | modules(KEY) | {"applications": trusted}), node.log


def test_sighup_changes_keys_and_certificates_under_an_open_connection(start_node, tmp_path):
    tls = make_certificate(tmp_path / "tls")
    node = start_node(modules(KEY) | {"tls": tls})
    connection = node.public.connect()

    def status_with(key):
        connection.request("GET", "/storage?k=a&a=moduledata", headers={"x-pbc-api-key": key})
        response = connection.getresponse()
        response.read()
        return response.status

    assert status_with(KEY) == 404
    opened = connection.sock
    make_certificate(tmp_path / "tls")
    with pytest.raises(ssl.SSLCertVerificationError):
        node.public.get("/status")
    assert node.reload(modules(KEY + "2") | {"tls": tls})
    assert (status_with(KEY), status_with(KEY + "2")) == (401, 404)
    assert connection.sock is opened
    assert node.public.get("/status").status == 204

    for bad in ({"prot": 1}, {"prot": 1}, {"applications": {"another": {}}}):
        assert not node.reload(modules(KEY) | {"tls": tls} | bad)
        assert status_with(KEY + "2") == 404


def test_json_logs_are_one_object_a_line(start_node):
    node = start_node({"log": {"format": "json"}})
    assert not node.reload({'a"\nb': 1})
    entries = [json.loads(line) for line in node.log.splitlines()]
    assert {entry["level"] for entry in entries} == {"info", "error"}
    assert all(re.fullmatch(r"\d{4}-.*Z", entry["time"]) for entry in entries)


def test_stats_prints_totals_and_fails_on_the_wrong_port(start_node):
    node = start_node()
    node.public.post("/cache", json=PUT)
    assert re.search(
        r"Writes\n +adstorage +stored 1\n", adstate("stats", "--admin-url", node.admin.url).stdout
    )
    wrong = adstate("stats", "--admin-url", node.public.url)
    assert (wrong.returncode, "is it the admin port" in wrong.stderr) == (1, True)


@pytest.mark.slow  # ASan cannot run under the limit.
def test_default_budgets_fit_a_memory_limit(tmp_path):
    limit = 256 << 20
    result = check(tmp_path, "", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    settings = yaml.safe_load(result.stdout)
    assert settings["backend"]["memory"]["max_bytes"] == limit // 2
    assert (
        settings["stores"]["default"]["cache_bytes"] == settings["server"]["max_buffered_bytes"] == limit // 8
    )
