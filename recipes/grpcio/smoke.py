"""A call and a stream between a server and a client on loopback, also with asyncio."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import grpc

methods = {
    "Shout": grpc.unary_unary_rpc_method_handler(lambda text, _: text.upper()),
    "Spell": grpc.unary_stream_rpc_method_handler(lambda text, _: (bytes([c]) for c in text)),
}
server = grpc.server(ThreadPoolExecutor(2))
server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Echo", methods)])
port = server.add_insecure_port("127.0.0.1:0")
server.start()

with grpc.insecure_channel(f"127.0.0.1:{port}", compression=grpc.Compression.Gzip) as channel:
    assert channel.unary_unary("/Echo/Shout")(b"hello" * 500) == b"HELLO" * 500
    assert list(channel.unary_stream("/Echo/Spell")(b"abc")) == [b"a", b"b", b"c"]
    try:
        channel.unary_unary("/Echo/Whisper")(b"")
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.UNIMPLEMENTED
    else:
        raise AssertionError("a method that does not exist was called")


async def shout():
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        return await channel.unary_unary("/Echo/Shout")(b"later")


assert asyncio.run(shout()) == b"LATER"
server.stop(0).wait()
