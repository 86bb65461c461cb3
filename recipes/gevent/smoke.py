"""Timers fire in their order, and a server answers a client in the same thread."""

import gevent
from gevent import socket
from gevent.server import StreamServer

order = []
gevent.joinall([gevent.spawn_later(n / 10, order.append, n) for n in (3, 1)])
assert order == [1, 3]
assert type(gevent.get_hub().loop).__module__ == "gevent.libev.corecext"

server = StreamServer(("127.0.0.1", 0), lambda peer, _: peer.sendall(peer.recv(9).upper()))
server.start()
with socket.create_connection(server.address) as client:
    client.sendall(b"hello")
    assert client.recv(9) == b"HELLO"
server.stop()
