"""Stands before one Cassandra node, and fakes the timeout that it gives when transactions collide."""

import socket
import socketserver
import struct
import threading
from contextlib import suppress

HEADER = struct.Struct(">BBHBI")
ERROR, EXECUTE = 0x00, 0x0A
# Code, an empty message, the consistency, 1 of 2 acknowledgements, and the kind of write.
CAS_TIMEOUT = struct.pack(">IHHIIH3s", 0x1100, 0, 8, 1, 2, 3, b"CAS")


def read_frame(reader):
    header = reader.read(HEADER.size)
    return header + reader.read(HEADER.unpack(header)[4])


class Relay(socketserver.StreamRequestHandler):
    """One request at a time, which is enough for a quiet client."""

    def handle(self):
        proxy = self.server
        with (
            socket.create_connection(proxy.upstream) as node,
            node.makefile("rb") as replies,
            suppress(OSError, struct.error),
        ):
            while True:
                request = read_frame(self.rfile)
                _, _, stream, opcode, _ = HEADER.unpack_from(request)
                doubted = opcode == EXECUTE and bool(proxy.doubts)
                if not doubted or proxy.doubts.pop():
                    node.sendall(request)
                    while HEADER.unpack_from(reply := read_frame(replies))[2] != stream:
                        pass  # An event.
                if doubted:
                    reply = HEADER.pack(0x84, 0, stream, ERROR, len(CAS_TIMEOUT)) + CAS_TIMEOUT
                    proxy.timeouts_sent += 1
                self.wfile.write(reply)


class DoubtingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), Relay)
        self.upstream, self.port = upstream, self.server_address[1]
        self.doubts, self.timeouts_sent = [], 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def doubt_next_write(self, arrives):
        self.doubts.append(arrives)

    def stop(self):
        self.shutdown()
        self.server_close()
