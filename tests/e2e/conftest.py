import itertools
import subprocess
from contextlib import ExitStack

import pytest
from edge_setup import edge, start_edge  # noqa: F401
from harness import Mock, Node, accepts, wait_until


@pytest.fixture
def cleanup(tmp_path):
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def start_node(tmp_path, cleanup):
    """start_node(config, env=, wrapper=) gives a running Node."""
    numbers = itertools.count()

    def start(config=None, **options):
        node = Node(tmp_path / f"node{next(numbers)}", config or {}, **options)
        cleanup.callback(node.stop)
        return node.start()

    return start


@pytest.fixture
def start_mock(cleanup):
    """start_mock(answer, tls=, port=) gives a running Mock."""

    def start(answer, **options):
        mock = Mock(answer, **options)
        cleanup.callback(mock.stop)
        return mock

    return start


@pytest.fixture
def start_program(tmp_path, cleanup):
    """start_program(command, port) gives a process that listens on the port."""

    def start(command, port, seconds=30, **options):
        with (tmp_path / f"program-{port}.log").open("a") as log:
            options.setdefault("cwd", tmp_path)
            process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, **options)
        cleanup.callback(process.wait)
        cleanup.callback(process.kill)
        wait_until(lambda: accepts(port), seconds, f"{command[0]} to listen")
        return process

    return start
