"""The Storage Service libraries, as a module's author gets them."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cache_setup import PBS, load, with_modules
from harness import BINARY, ROOT, clean_environment

pytestmark = pytest.mark.slow


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_go_package_passes_its_tests_against_this_binary():
    environment = clean_environment({"ADSTATE_BINARY": str(BINARY), "GOPROXY": "off"})
    report = run("go", "test", "-count=1", "-v", "./...", cwd=ROOT / "clients/go", env=environment)
    assert "--- PASS" in report
    assert "--- SKIP" not in report


def test_the_cpp_library_installs_and_links_outside_the_checkout(start_node, tmp_path):
    source, prefix = shutil.copytree(ROOT / "clients/cpp", tmp_path / "source"), tmp_path / "prefix"
    example = shutil.move(source / "example", tmp_path)

    def build(folder, *options):
        run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
        run("cmake", "--build", folder / "build")

    build(source)
    run("cmake", "--install", source / "build", "--prefix", prefix)
    shutil.rmtree(source)
    build(tmp_path / "example", f"-DCMAKE_PREFIX_PATH={prefix}")

    node = start_node(with_modules())
    environment = {"ADSTATE_API_KEY": PBS["x-pbc-api-key"]}
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(
            lambda _: int(run(f"{example}/build/counter", node.public.url, "hits", env=environment)),
            range(12),
        )
    assert sorted(counts) == list(range(1, 13))
    assert load(node.public, "module.counter.hits").json()["value"] == "12"
