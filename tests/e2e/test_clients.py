"""The Storage Service libraries, as a module's author gets them."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from cache_setup import PBS, load, with_modules
from harness import BINARY, ROOT, clean_environment

pytestmark = pytest.mark.slow

API_KEY = {"ADSTATE_API_KEY": PBS["x-pbc-api-key"]}


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_go_package_passes_its_tests_against_this_binary():
    environment = clean_environment({"ADSTATE_BINARY": str(BINARY), "GOPROXY": "off"})
    report = run("go", "test", "-count=1", "-v", "./...", cwd=ROOT / "clients/go", env=environment)
    assert "--- PASS" in report
    assert "--- SKIP" not in report


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    """The C++ example, built against the installed library, far from the checkout."""
    scratch = tmp_path_factory.mktemp("client")
    source = shutil.copytree(ROOT / "clients/cpp", scratch / "source")
    shutil.move(source / "example", scratch)

    def build(folder, *options):
        run("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *options)
        run("cmake", "--build", folder / "build")

    build(source)
    run("cmake", "--install", source / "build", "--prefix", scratch / "prefix")
    shutil.rmtree(source)
    build(scratch / "example", f"-DCMAKE_PREFIX_PATH={scratch}/prefix")
    return scratch / "example/build/counter"


def test_processes_that_race_lose_no_count(counter, start_node):
    node = start_node(with_modules())
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: int(run(counter, node.public.url, "hits", env=API_KEY)), range(12))
    assert sorted(counts) == list(range(1, 13))
    assert load(node.public, "module.counter.hits").json()["value"] == "12"


def test_a_write_whose_answer_was_lost_is_not_taken_for_a_conflict(counter, start_mock):
    def answer(request):
        if request.method == "GET":
            return 404, {"x-adstate-miss": "unknown"}, ""
        if len(mock.requests) == 2:
            raise ConnectionAbortedError("stored, but never answered")
        return 412, {}, ""

    mock = start_mock(answer)
    result = subprocess.run(
        [counter, mock.url, "hits"], env=API_KEY, capture_output=True, text=True, check=False
    )
    assert (result.returncode, "cannot reach adstate" in result.stderr) == (1, True)
    assert [request.method for request in mock.requests].count("GET") == 1
