"""The .deb and `cmake --install`, used from outside the checkout."""

import re
import subprocess

import pytest
from harness import BINARY, Endpoint, adstate, clean_environment, free_port

pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_package_holds_a_server_that_stores_an_ad(tmp_path, start_program):
    run("cpack", "-B", tmp_path, cwd=BINARY.parent)
    [package] = tmp_path.glob("*.deb")
    assert "librocksdb" in run("dpkg-deb", "--field", package, "Depends")
    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    assert (root / "DEBIAN/conffiles").read_text() == "/etc/adstate/config.yaml\n"
    unit = root / "usr/lib/systemd/system/adstate.service"
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)

    port = free_port()
    settings = {"BIND": "127.0.0.1", "PORT": str(port), "ADMIN_PORT": "0", "DATA_DIR": "data"}
    environment = clean_environment({f"ADSTATE_{name}": value for name, value in settings.items()})
    start_program(
        [root / "usr/bin/adstate", "serve", "--config", root / "etc/adstate/config.yaml"],
        port,
        env=environment,
    )
    stored = Endpoint(port).post("/cache", json={"puts": [{"type": "xml", "value": "<VAST/>"}]})
    assert Endpoint(port).get(f"/cache?uuid={stored.json()['responses'][0]['uuid']}").text == "<VAST/>"


def test_cmake_installs_the_server_and_a_man_page_that_names_every_command(tmp_path):
    run("cmake", "--install", BINARY.parent, "--prefix", tmp_path)
    assert "port: 2424" in run(tmp_path / "bin/adstate", "check", cwd=tmp_path, env=clean_environment())
    commands = re.findall(r"^  ([a-z-]+) ", adstate("--help").stdout.split("Subcommands:")[1], re.MULTILINE)
    page = (tmp_path / "share/man/man1/adstate.1").read_text().replace("\\-", "-")
    assert len(commands) > 5
    assert [command for command in commands if f".B {command}" not in page] == []
