"""adstate import-config."""

import subprocess
from pathlib import Path

import pytest
import yaml
from cache_setup import get, load, post, put, save, xml
from fleet import peer_path
from harness import BINARY, adstate, make_certificate, wait_until
from redis_servers import Redis

KEY = "a-key-that-is-long-enough"
PROOF = {"x-pbc-api-key": KEY}
FULL = f"""\
server.port: 5000
api:
  api-key: {KEY}
  cache-path: /pbc/v1/cache
  cache-write-secured: true
cache:
  prefix: ads_
  expiry_sec: 600
  min_expiry: 15
  max_expiry: 28800
  allow_external_UUID: true
  secondary_uris: [http://east.example, "http://west.example:8080/"]
  secondary_cache_path: cache
  allowed_proxy_host: south.example
spring.redis:
  password: "007"
  cluster.nodes: a.example:7000, b.example:7000
storage:
  default-ttl-seconds: 900
  redis:
    prebid-Java: {{host: c.example, port: 6380, timeout: 250}}
logging.level.root: WARN
"""


@pytest.fixture
def attempt(tmp_path):
    """Runs the command with no variables but those given, since Spring's names for them are common words."""

    def run(text, *arguments, env=None):
        (tmp_path / "application.yml").write_bytes(text.encode())
        command = [BINARY, "import-config", "application.yml", *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env or {}, capture_output=True, text=True)

    return run


@pytest.fixture
def convert(attempt, tmp_path):
    def run(*arguments, **options):
        result = attempt(*arguments, **options)
        assert result.returncode == 0, result.stderr
        (tmp_path / "ours.yaml").write_text(result.stdout)
        checked = adstate("check", "--config", "ours.yaml", cwd=tmp_path)
        assert checked.returncode == 0, checked.stderr
        return yaml.load(result.stdout, yaml.BaseLoader)

    return run


def test_each_setting_finds_its_place(convert):
    copies = {"replicate": "true", "api_key": KEY}
    assert convert(FULL) == {
        "dialect": "java",
        "port": "5000",
        "log": {"level": "warning"},
        "routes": {"cache_paths": ["/pbc/v1/cache"], "allow_public_write": "false"},
        "request_limits": {"allow_setting_keys": "true"},
        "callers": {"pbs": {"api_key": KEY}},
        "stores": {
            "ads": {"type": "redis", "mode": "cluster", "password": "007"}
            | {"hosts": ["a.example:7000", "b.example:7000"]},
            "storage-prebid-Java": {"type": "redis", "hosts": ["c.example:6380"]},
        },
        "applications": {
            "adstorage": {"store": "ads", "format": "java", "java_prefix": "ads_", "timeout_ms": "300"}
            | {"default_ttl_seconds": "600", "min_ttl_seconds": "15", "max_ttl_seconds": "28800"}
            | {"callers": ["pbs"]},
            "prebid-Java": {"store": "storage-prebid-Java", "format": "java", "timeout_ms": "250"}
            | {"default_ttl_seconds": "900", "max_ttl_seconds": "604800", "callers": ["pbs"]},
        },
        "peers": {
            "secondary-1": {"url": "http://east.example/cache"} | copies,
            "secondary-2": {"url": "http://west.example:8080/cache"} | copies,
            "proxy": {"url": "https://south.example/pbc/v1/cache"},
        },
    }


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + FULL.replace("\n", "  \r\n\r\n"),
        FULL.replace("\n", "\r"),
        "%YAML 1.1\n---\n" + FULL + "...\n---\n",
        FULL.replace("max_expiry: 28800", "maxExpiry: '28800'").replace("api-key", "api_key"),
        FULL.replace("allow_external_UUID: true", "allow-external-u-u-i-d: Yes").replace("28800", "28_800"),
        FULL.replace(
            "uris: [http://east.example, ", "uris[0]: http://east.example\n  secondary_uris[1]: "
        ).replace('"]', '"'),
        FULL.replace("    prebid-Java", '    "[prebid-Java]"'),
        FULL.replace("28800", "${longest:${other:28800}}").replace("ads_", "${word}s_") + "word: ad\n",
        FULL.replace("28800", "1") + "---\ncache.max-expiry: 28800\n",
        "info.app.name: @project.name@\n" + FULL,
    ],
    ids="saved cr marks camel dashes indexes brackets placeholders override maven".split(),
)
def test_other_spellings_give_the_same(convert, text):
    assert convert(text) == convert(FULL)


PROFILES = """\
server.port: 1
spring.profiles: {active: a, group.both: [a, b]}
---
{spring.config.activate.on-profile: a, server.port: 2}
---
{spring.profiles: "c, d", server.port: 3}
---
{spring: {config.activate.onProfile: "(a & b) & !c"}, server.port: 4}
"""


@pytest.mark.parametrize(
    ("arguments", "env", "port"),
    [
        ([], {}, 2),
        (["--profile", "other"], {}, 1),
        (["--profile", "both"], {}, 4),
        (["--profile", "a,b,c"], {}, 3),
        (["--profile", "east"], {}, 5),
        (["application-east.yml"], {}, 5),
        ([], {"SPRING_PROFILES_ACTIVE": "d"}, 3),
        ([], {"SERVER_PORT": "6"}, 6),
        (["--set", "server.port=7"], {"SERVER_PORT": "6"}, 7),
    ],
)
def test_profiles_files_variables_and_arguments_rank_as_in_spring(convert, tmp_path, arguments, env, port):
    (tmp_path / "application-east.yml").write_text("server.port: 5")
    assert convert(PROFILES, *arguments, env=env)["port"] == str(port)


@pytest.mark.parametrize(
    ("text", "path", "expected"),
    [
        ("spring.aerospike: {host: a, port: 1, namespace: n}", "stores.ads.hosts", ["a:1"]),
        ("spring.aerospike: {host: 'a,b:2', port: 1, namespace: n}", "stores.ads.hosts", ["a:3000", "b:2"]),
        ("spring.ignite: {host: 'a:10800,b', cache-name: c, secure: on}", "stores.ads.url", "https://a:8080"),
        ("spring.redis.host: '::1'", "stores.ads.hosts", ["[::1]:6379"]),
        ("spring.redis.host: a\ncache.prefix:", "applications.adstorage.java_prefix", ""),
        ("cache: {expiry_sec: 900, max_expiry: 600}", "applications.adstorage.max_ttl_seconds", "900"),
        ("cache.expiry_sec: 60", "applications.adstorage.max_ttl_seconds", "10800"),
        ("spring.codec.max-in-memory-size: 1MB", "request_limits", {"max_size_bytes": "1048576"}),
        ("server.max-http-request-header-size: 128KB", "request_limits", {"max_header_size_bytes": "131072"}),
        ("spring.webflux.base-path: pbc/", "routes.storage_paths", ["/pbc/storage"]),
    ],
)
def test_one_setting(convert, text, path, expected):
    found = convert(text)
    for step in path.split("."):
        found = found[step]
    assert found == expected


def test_pem_files_and_an_application_from_variables(convert, tmp_path):
    pair = make_certificate(tmp_path / "tls")
    text = "server.ssl: {{certificate: 'file:{certificate_file}', certificate-private-key: {key_file}}}"
    ours = convert(text.format(**pair), env={"API_APIKEY": KEY, "STORAGE_REDIS_MODULES_HOST": "a"})
    assert (ours["tls"], ours["stores"]["storage-modules"]["hosts"]) == (pair, ["a:6379"])


def test_what_is_left_out_is_named_with_advice_and_without_its_value(attempt):
    text = "api.api-key: API_KEY\ncors.enabled: false\nspring.aerospike.password: hunter2\ncache.expirey: 5\n"
    result = attempt(text + "---\nspring.config.activate.on-profile: prod\n")
    for note in (
        "application.yml:1: api.api-key is the guessable default",
        "application.yml:2: cors.enabled has no counterpart: the public port always allows any origin",
        "application.yml:3: spring.aerospike.password has no counterpart",
        "application.yml:4: cache.expirey has no counterpart: it is not one of Java Prebid Cache's own",
        'application.yml:6: skipped the document for profile "prod"',
        "ads are kept in this node's memory",
    ):
        assert note in result.stderr
    assert result.returncode == 0 and "API_KEY" not in result.stdout and "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (FULL.replace(KEY, "API_KEY"), "application.yml:3: api.api-key is Java's default"),
        ("api.cache-write-secured: true", "api.api-key is Java's default"),
        ("storage.redis.m.host: a", "api.api-key is Java's default"),
        ("spring.redis.host: ${SPRING_REDIS_HOST}", "needs ${SPRING_REDIS_HOST}: export it"),
        ("server.port: ${a}\na: ${server.port}", "placeholders in a cycle"),
        ("\ncache.max_expiry: 8h", "application.yml:2: cache.max_expiry must be a whole number"),
        ("api.cache-write-secured: maybe", "must be true or false"),
        ("spring.codec.max-in-memory-size: big", "must be a size"),
        ("spring.redis.host: a\nspring.ignite.host: b", "names a second store"),
        ("storage.redis.m.port: 1", "storage.redis.m needs a host"),
        ("storage.redis.adstorage.host: a", "has the name of the ads' application"),
        ("server.ssl.key-store: a.jks", "export the pair as PEM"),
        ("spring.config.activate.on-profile: a &", "is not a profile expression"),
        ("spring.config.activate.on-profile: '" + "(" * 5000 + "'", "is not a profile expression"),
        ("server.port: 70000", "adstate would refuse the result"),
        ("a: 1\n---\nb: [", "not valid YAML"),
        ("server.port=8080", "give key=value lines with --set"),
        ("---\n" * 101, "100 documents"),
        ("#" * (2**20 + 1), "more than 1048576 bytes"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals(attempt, text, complaint):
    result = attempt(text)
    assert (result.returncode, result.stdout) == (1, "") and complaint in result.stderr


def test_a_file_at_the_limits(convert):
    assert convert(("---\n" * 100 + "server.port: 9\n").ljust(2**20, "#"))["port"] == "9"


@pytest.mark.parametrize("profile", ["default", "local", "manage", "dev", "qa", "prod", "aws"])
def test_javas_own_files_and_what_is_assumed_of_its_jar(convert, profile):
    own = Path(peer_path("PREBID_CACHE_JAVA")).parents[1] / "src/main/resources/application.yml"
    if not own.exists():
        pytest.skip("PREBID_CACHE_JAVA is not in its source tree")
    env = {"SPRING_REDIS_HOST": "redis.example"} if profile == "aws" else {}
    assert convert("", own, "--profile", profile, env=env) == convert("", "--profile", profile, env=env)


def test_the_result_serves(attempt, start_node, start_program, tmp_path):
    redis = Redis(start_program, tmp_path).start()
    server = {"host": "127.0.0.1", "port": redis.port, "timeout": 20000}
    settings = {"api": {"api-key": KEY, "cache-write-secured": True, "cache-path": "/pbc"}, "server.port": 0}
    settings |= {"spring.redis": server, "storage.redis.moduledata": server, "cache.timeout_ms": 20000}
    node = start_node(yaml.safe_load(attempt(yaml.safe_dump(settings)).stdout))
    wait_until(lambda: node.metric("adstate_store_up") == 2)
    assert post(node.public, xml()).status == 401
    uuid = put(node.public, xml(), headers=PROOF, path="/pbc")
    assert get(node.public, uuid).text == "<VAST/>" and 270 < redis("TTL", f"prebid_{uuid}") <= 300
    assert save(node.public, "module.m.k", headers=PROOF).status == 204 and redis("EXISTS", "module.m.k")
    assert load(node.public, "module.m.k", headers=PROOF).json()["value"] == "v"
