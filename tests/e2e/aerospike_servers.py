"""Real Aerospike nodes on loopback, from the `asd` program that AEROSPIKE_SERVER names."""

import re
import socket
import subprocess

import aerospike
from aerospike_stand_in import INFO, frame
from fleet import peer_path
from harness import accepts, free_port, wait_until
from jvm_servers import WITH_THIS_PROCESS

CONFIGURATION = """
service {{
    run-as-daemon false
    cluster-name tests
    node-id {port}
    proto-fd-max 1024
    service-threads 2
    work-directory {folder}
    pidfile {folder}/pid
}}
mod-lua {{
    user-path {folder}/lua # The server empties it.
}}
logging {{
    console {{
        context any info
    }}
}}
network {{
    service {{
        address 127.0.0.1
        access-address 127.0.0.1
        port {port}
    }}
    heartbeat {{
        mode mesh
        address 127.0.0.1
        port {heartbeat_port}
        mesh-seed-address-port 127.0.0.1 {seed_port}
        interval 150
        timeout 10
    }}
    fabric {{
        address 127.0.0.1
        port {fabric_port}
    }}
}}
namespace test {{
    replication-factor 2
    nsup-period 10
    storage-engine device {{
        file {folder}/data
        filesize 512M
    }}
}}
namespace volatile {{
    storage-engine memory {{
        data-size 512M
    }}
}}
"""


def connect(port, **settings):
    """Aerospike's own client."""
    return aerospike.client({"hosts": [("127.0.0.1", port)], "policies": {"total_timeout": 20000}} | settings)


class AerospikeNode:
    def __init__(self, folder, seed=None):
        self.program, self.folder = peer_path("AEROSPIKE_SERVER"), folder
        self.port, self.heartbeat_port = free_port(), free_port()
        for name in "smd", "lua":
            (folder / name).mkdir(parents=True)
        ports = {"port": self.port, "heartbeat_port": self.heartbeat_port, "fabric_port": free_port()}
        (folder / "conf").write_text(
            CONFIGURATION.format(folder=folder, seed_port=(seed or self).heartbeat_port, **ports)
        )
        self.start()

    def start(self):
        log_file = self.folder / "log"
        with log_file.open("w") as log:
            command = [
                *WITH_THIS_PROCESS,
                self.program,
                "--foreground",
                "--config-file",
                self.folder / "conf",
            ]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(lambda: self.process.poll() is not None or accepts(self.port), 120, "Aerospike to start")
        assert self.process.poll() is None, log_file.read_text()[-3000:]

    def kill(self):
        self.process.kill()
        self.process.wait()

    def info(self, request):
        with (
            socket.create_connection(("127.0.0.1", self.port)) as connection,
            connection.makefile("rb") as reader,
        ):
            connection.sendall(frame(INFO, f"{request}\n".encode()))
            return reader.read(int.from_bytes(reader.read(8)[2:], "big")).decode()

    def statistic(self, name):
        return int(re.search(rf"[\t;]{name}=(\d+)", self.info("namespace/test"))[1])


def wait_for_cluster(nodes):
    def settled(node):
        stable = "ERROR" not in node.info(f"cluster-stable:size={len(nodes)};namespace=test")
        return stable and node.info("peers-clear-std").count("127.0.0.1") == len(nodes) - 1

    wait_until(lambda: all(map(settled, nodes)), 120, "the cluster to settle")
