"""Runs a query against a fake server, which speaks just enough of PostgreSQL's protocol."""

import datetime
import socket
import struct
import threading

import psycopg2

DATE, INTEGER = 1082, 23
queries = []


def message(kind, body):
    return kind + struct.pack("!i", len(body) + 4) + body


def column(name, kind):
    return name + struct.pack("!xihihih", 0, 0, kind, -1, -1, 0)


def serve(listener):
    with listener.accept()[0] as client, client.makefile("rb") as stream:

        def receive():
            return stream.read(struct.unpack("!i", stream.read(4))[0] - 4)

        receive()
        settings = (b"client_encoding\0UTF8\0", b"DateStyle\0ISO\0")
        greeting = [message(b"R", bytes(4)), *(message(b"S", each) for each in settings)]
        client.sendall(b"".join(greeting) + message(b"Z", b"I"))
        stream.read(1)
        queries.append(receive())
        values = b"".join(struct.pack("!i", len(each)) + each for each in (b"42", b"2024-02-29"))
        client.sendall(
            message(b"T", b"\0\2" + column(b"n", INTEGER) + column(b"day", DATE))
            + message(b"D", b"\0\2" + values)
            + message(b"C", b"SELECT 1\0")
            + message(b"Z", b"I")
        )
        stream.read()


listener = socket.create_server(("127.0.0.1", 0))
threading.Thread(target=serve, args=[listener], daemon=True).start()
host, port = listener.getsockname()
connection = psycopg2.connect(host=host, port=port, user="app", sslmode="disable")
connection.autocommit = True
cursor = connection.cursor()
cursor.execute("SELECT n, day FROM t WHERE name = %s", ["O'Neill"])
assert cursor.fetchall() == [(42, datetime.date(2024, 2, 29))]
assert queries == [b"SELECT n, day FROM t WHERE name = 'O''Neill'\0"]
connection.close()
