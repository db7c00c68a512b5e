"""RFC 9421 signatures, made by the independent http-message-signatures package."""

import base64
import json
import secrets
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import pytest
from cache_setup import CALLERS, PBS, load, shared_node, with_modules
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from harness import make_certificate, wait_until
from http_message_signatures import HTTPMessageSigner, MappingKeyResolver, algorithms

KEY, OTHER_KEY = Ed25519PrivateKey.generate(), Ed25519PrivateKey.generate()
USUAL = ("@method", "@path", "@query")
READ = "/storage?k=a%20key&a=moduledata"


def public(key):
    return base64.b64encode(key.public_key().public_bytes_raw()).decode()


def trusting(*keys, **proofs):
    return with_modules(callers=CALLERS | {"vendor": {"public_key": list(keys)} | proofs})


@pytest.fixture(scope="module")
def node():
    with shared_node(trusting(public(KEY))) as running:
        yield running


@dataclass
class Request:
    method: str
    origin: str
    target: str
    body: bytes | None = None
    headers: dict = field(default_factory=dict)

    @property
    def url(self):
        return self.origin + self.target

    def signed(self, key=KEY, key_id="vendor", covered=USUAL, **options):
        keys = MappingKeyResolver(public_keys={}, private_keys={key_id: key})
        signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519, key_resolver=keys)
        options = {"nonce": secrets.token_urlsafe(16), "body": self.body} | options
        signer.sign(self, key_id=key_id, covered_component_ids=covered, **options)
        return self

    def send(self, endpoint):
        return endpoint.request(self.method, self.target, self.body, headers=self.headers)


def write(node, value="v", **headers):
    entry = {"key": "a key", "type": "text", "value": value, "application": "moduledata"}
    return Request("POST", node.public.url, "/storage", json.dumps(entry).encode(), headers)


def read(node):
    return Request("GET", node.public.url, READ)


def assert_refused(node, request, reason):
    before = node.metric("adstate_proof_failures_total", reason=reason)
    reply = request.send(node.public)
    assert reply.status == 401 and reply.json()["message"]
    assert node.metric("adstate_proof_failures_total", reason=reason) == before + 1


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"covered": ("@target-uri", "@authority", "@scheme", "@method"), "label": "x", "tag": 'a "tag"'},
        {"covered": ("@method", "@request-target"), "include_alg": False},
    ],
)
def test_a_signed_write_and_read(node, options):
    value = secrets.token_hex()
    assert write(node, value).signed(**options).send(node.public).status == 204
    assert read(node).signed(**options).send(node.public).json()["value"] == value
    assert read(node).signed(body=b"", **options).send(node.public).status == 200


def test_cache_takes_signatures_too(node):
    puts = {"puts": [{"type": "text", "value": "v", "key": "k", "application": "moduledata"}]}
    reply = Request("POST", node.public.url, "/cache", json.dumps(puts).encode()).signed().send(node.public)
    assert reply.json() == {"responses": [{"uuid": "k"}]}


def test_a_request_is_accepted_once_whichever_loop_or_port_it_reaches(node):
    request = write(node).signed()
    assert request.send(node.public).status == 204
    assert node.reload()
    for _ in range(6):
        assert_refused(node, request, "replayed")
    assert request.send(node.admin).status == 401


def test_a_restart_does_not_allow_a_replay(start_node):
    node = start_node(trusting(public(KEY)))
    created = datetime.now(UTC)
    request = write(node).signed(created=created)
    assert request.send(node.public).status == 204
    wait_until(lambda: int(datetime.now(UTC).timestamp()) > int(created.timestamp()))
    assert_refused(node.restart(), request, "stale")


@pytest.mark.parametrize(
    "change", [{"method": "DELETE"}, {"target": READ + "x"}, {"target": READ.replace("?", "/?")}]
)
def test_an_altered_read_is_refused(node, change):
    assert_refused(node, replace(read(node).signed(), **change), "forged")


def test_an_altered_write_is_refused_and_does_not_spoil_the_real_one(node):
    real, other = write(node, "real").signed(), write(node, "other").signed()

    def altered(body, **headers):
        return Request("POST", real.origin, real.target, body, real.headers | headers)

    assert_refused(node, altered(other.body), "altered_body")
    assert_refused(node, altered(b""), "altered_body")
    assert_refused(node, altered(other.body, **{"Content-Digest": other.headers["Content-Digest"]}), "forged")
    assert_refused(node, altered(real.body, **{"If-None-Match": "*"}), "uncovered")
    assert real.send(node.public).status == 204
    assert load(node.public, "a key").json()["value"] == "real"


def test_a_signed_condition(node):
    tag = write(node).signed().send(node.public).headers["ETag"]
    for status in (204, 412):
        request = write(node, **{"If-Match": tag}).signed(covered=(*USUAL, "if-match"))
        assert request.send(node.public).status == status


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"key": OTHER_KEY}, "forged"),
        ({"key_id": "nobody"}, "forged"),
        ({"key_id": "pbs"}, "forged"),
        ({"nonce": None}, "malformed"),
        ({"body": None}, "uncovered"),
        ({"covered": ("@method", "@path")}, "uncovered"),
        ({"covered": ("@target-uri",)}, "uncovered"),
    ],
)
def test_a_weak_or_foreign_signature_is_refused(node, options, reason):
    assert_refused(node, write(node).signed(**options), reason)


@pytest.mark.parametrize("seconds", [-32, 60])
def test_a_signature_out_of_its_time_is_refused(node, seconds):
    assert_refused(node, read(node).signed(created=datetime.now(UTC) + timedelta(seconds=seconds)), "stale")


def test_a_caller_must_meet_every_proof_listed(start_node):
    extra = {"x-pbc-api-key": "a-second-proof-0123456789"}
    node = start_node(trusting(public(KEY), api_key=extra["x-pbc-api-key"]))
    assert write(node, **extra).signed().send(node.public).status == 204
    assert write(node, **extra).send(node.public).status == 401
    assert write(node, **PBS).signed().send(node.public).status == 401


def test_keys_rotate_without_a_gap(start_node, tmp_path):
    tls = {"tls": make_certificate(tmp_path / "tls")}
    node = start_node(trusting(public(KEY)) | tls)

    def accepted():
        requests = [write(node).signed(key, covered=("@method", "@target-uri")) for key in (KEY, OTHER_KEY)]
        return [request.send(node.public).status == 204 for request in requests]

    pem = OTHER_KEY.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    assert accepted() == [True, False]
    assert node.reload(trusting(public(KEY), pem) | tls) and accepted() == [True, True]
    assert node.reload(trusting(pem) | tls) and accepted() == [False, True]
