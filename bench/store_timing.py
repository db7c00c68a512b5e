"""Times ads through /cache on a store that is already running. Its argument is the store's block, in JSON."""

import json
import sys
import time

import servers
from comparison import print_table
from servers import Options, load

CLIENTS, WARM_UP_MILLIS, MILLIS, CONNECT_SECONDS = 16, 3000, 1000, 3


def measure(store: Options) -> list[list[str]]:
    ads = {"store": "fleet", "timeout_ms": 20000}
    rows = []
    with servers.adstate({"stores": {"fleet": store}, "applications": {"adstorage": ads}}) as node:
        time.sleep(CONNECT_SECONDS)
        for kilobytes in 4, 40:
            for title, scenario in ("POST", {"kind": "put", "pool": 0}), ("GET", {"kind": "get"}):
                with load(node, {"bytes": 1024 * kilobytes, **scenario}) as generator:
                    generator.run(millis=WARM_UP_MILLIS, connections=CLIENTS)
                    sample = generator.run(millis=MILLIS, connections=CLIENTS)
                figures = f"{sample.per_second:,.0f}", f"{sample.cpu_micros:.0f}"
                rows.append([f"{title} {kilobytes} KB", *figures, f"{sample.p99_micros / 1000:.1f}"])
    return rows


if __name__ == "__main__":
    print_table(["Call", "A second", "adstate µs", "p99 ms"], measure(json.loads(sys.argv[1])))
