"""A network between a daemon and PostgreSQL that can fail, on loopback."""

import contextlib
import socket
import threading


class Wire:
    """Passes bytes between its own port and the cluster's. Use it in `with`."""

    def __init__(self, cluster):
        self.target = cluster.port
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.sockets = [self.listener]
        self.is_silent = False  # nothing passes, and no connection is closed
        self.fatal_words = None  # the reply to the next message with these bytes is lost
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for each in self.sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def url(self, direct):
        return direct.replace(f":{self.target}/", f":{self.port}/")

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.target))
                self.sockets += near, far
                doomed = threading.Event()
                for each in near, far:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for carry in self.carry_requests, self.carry_replies:
                    threading.Thread(target=carry, args=(near, far, doomed), daemon=True).start()

    def carry_requests(self, near, far, doomed):
        with contextlib.suppress(OSError):
            while (data := near.recv(1 << 16)) and not self.is_silent:
                if self.fatal_words and self.fatal_words in data:
                    self.fatal_words = None
                    doomed.set()
                far.sendall(data)
            if not data:
                far.shutdown(socket.SHUT_WR)

    def carry_replies(self, near, far, doomed):
        with contextlib.suppress(OSError):
            while (data := far.recv(1 << 16)) and not self.is_silent:
                if not doomed.is_set():
                    near.sendall(data)
                elif b"COMMIT" in data:
                    near.shutdown(socket.SHUT_RDWR)
