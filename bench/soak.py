"""Runs all three jobs on one server for a long time, and prints its memory each minute."""

import argparse
import time
from contextlib import ExitStack

import servers
from run import COOKIES, MODULE_VALUE, MODULES, edge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=30)
    parser.add_argument("--rate", type=int, default=500, help="requests a second of each of the five kinds")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        origin = stack.enter_context(servers.nginx("", {"file": "x" * 1024}))
        port = servers.free_port()
        settings = {
            **MODULES,
            **edge(origin),
            "port": port,
            "threads": 2,
            # Small, so that they fill in the first minutes and any later growth is a leak.
            "backend": {"memory": {"max_bytes": 128 << 20}},
            "stores": {"default": {"type": "disk", "cache_bytes": 8 << 20}},
        }
        site = stack.enter_context(servers.adstate(settings, servers.TWO_CORES))
        cache = servers.Server(site.process, port)
        scenarios: list[tuple[servers.Server, servers.Options]] = [
            (cache, {"kind": "put", "content": "realistic", "pool": 0, "max_ttl": 600}),
            (
                cache,
                {"kind": "mix", "content": "realistic", "pool": 2000, "misses": True, "keep_alive": False},
            ),
            (cache, {"kind": "store", **MODULE_VALUE}),
            (cache, {"kind": "retrieve", **MODULE_VALUE}),
            (site, {"kind": "navigate", "target": "/file", "bytes": 1024, "pool": 2000, "cookies": COOKIES}),
        ]
        loads = [stack.enter_context(servers.load(*scenario)) for scenario in scenarios]
        start = time.monotonic()
        for second in range(1, 60 * arguments.minutes + 1):
            for load in loads:
                load.run(requests=arguments.rate, connections=16)
            time.sleep(max(0, start + second - time.monotonic()))
            if second % 60 == 0:
                print(f"minute {second // 60}: {site.resident_bytes() >> 20} MiB", flush=True)


if __name__ == "__main__":
    main()
