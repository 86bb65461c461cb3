"""An echo over loopback, and the error that a child process reports back when it cannot start."""

import asyncio

import uvloop


async def shout(reader, writer):
    writer.write((await reader.readline()).upper())
    writer.close()


async def main():
    assert isinstance(asyncio.get_running_loop(), uvloop.Loop)
    async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        writer.write(b"hello\n")
        assert await reader.read() == b"HELLO\n"
        writer.close()
    try:
        await asyncio.create_subprocess_exec("/no/such/program")
    except FileNotFoundError:
        return
    raise AssertionError("a program that does not exist was started")


uvloop.run(main())
