"""Runs the examples in the README and the docs."""

import re
import subprocess

import pytest
from harness import BINARY, ROOT, accepts, adstate, clean_environment, make_certificate, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# An error status fails the page, unless the example asks to see the status.
STRICT_CURL = """curl() {
  case " $* " in *" -i "*|*" -si "*|*" -w "*) command curl "$@";; *) command curl --fail-with-body "$@";; esac
}
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name)
def test_each_configuration_passes_check(page, tmp_path):
    files = make_certificate(tmp_path / "tls")
    files["ca_file"] = files["certificate_file"]

    def stand_in(match):
        secret = tmp_path / f"secret{match.start()}"
        secret.write_text(f"a-secret-for-the-example-at-{match.start():012}")
        return f"{match[1]}: {files.get(match[1], secret)}"

    for block in blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(re.sub(r"(\w+_file): [^\s,}]+", stand_in, block))
        result = adstate("check", cwd=tmp_path)
        assert result.returncode == 0, block + result.stderr


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
def test_each_command_works_against_make_run(page, tmp_path, start_program):
    assert not any(map(accepts, (2424, 2525, 8080, 9000))), "stop `make run` first: this test needs its ports"
    (tmp_path / "build/release").mkdir(parents=True)
    (tmp_path / "build/release/adstate").symlink_to(BINARY)
    environment = clean_environment()
    environment["PATH"] = f"{BINARY.parent}:{environment['PATH']}"
    server = start_program([ROOT / "scripts/run", BINARY], 2424, env=environment)
    wait_until(lambda: accepts(9000), what="the sample site")
    script = STRICT_CURL + "\n".join(blocks(page, "sh"))
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
        timeout=120,
    )
    server.terminate()
    assert server.wait(60) == 0
    wait_until(lambda: not accepts(9000), what="the sample site to stop")
    assert result.returncode == 0, result.stdout + result.stderr
    for promised in re.findall(r"# prints (.+)", script):
        assert promised in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]
