"""Two hosts, with actor.c's programs and plain TCP sockets on them."""

import ctypes
import socket
from concurrent.futures import ThreadPoolExecutor

import harness
import hosts
import network
from harness import check

PORT = 7471


class Pair:
    """Programs run on `near`. Their peers, ours or scripted, are on `far`."""

    def __init__(self, box):
        self.near, self.far = hosts.Network(box, 2)
        self.port = PORT
        self.sockets = []

    def next_port(self):
        self.port += 1
        return self.port

    def actor(self, host, *steps, env=None):
        return host.start(host.on("iwarp", host.tests / "iwarp_actor", *steps), env)

    def server(self, *steps, address="0.0.0.0", before=(), backlog=8, env=None):
        process = self.actor(self.near, *before, f"listen {address} {self.next_port()} {backlog}",
                             *steps, env=env)
        process.wait_for_output("^listening")
        return process

    def client(self, *steps, address=None, before=(), env=None):
        return self.actor(self.far, *before, f"resolve {address or self.near.ipv4} {self.port}",
                          *steps, env=env)

    def socket(self, host):
        def make():
            with open(host.netns) as namespace:
                check(not ctypes.CDLL(None).setns(namespace.fileno(), network.CLONE_NEWNET),
                      "cannot enter the host")
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:
            made = thread.submit(make).result()
        made.settimeout(harness.TIMEOUT)
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.sockets.append(made)
        return made

    def call(self, data=b""):
        peer = self.socket(self.far)
        peer.connect((self.near.ipv4, self.port))
        peer.sendall(data)
        return peer

    def listen(self):
        listener = self.socket(self.near)
        listener.bind(("", self.next_port()))
        listener.listen()
        return listener

    def answer(self, listener):
        peer = listener.accept()[0]
        peer.settimeout(harness.TIMEOUT)
        self.sockets.append(peer)
        return peer

    def go(self, name, host=None):
        ((host or self.near).dir / name).touch()


def with_pair(box, test, *args):
    pair = Pair(box)
    try:
        test(pair, *args)
    finally:
        for each in pair.sockets:
            each.close()
