import array
import io
import math

import av

assert all(each["license"].startswith("LGPL") for each in av._core.library_meta.values())

SHADES = [40, 120, 200]
movie = io.BytesIO()
with av.open(movie, "w", format="mp4") as container:
    stream = container.add_stream("mpeg4", rate=25)
    stream.width, stream.height = 64, 48
    for shade in SHADES:
        frame = av.VideoFrame(64, 48, "rgb24")
        frame.planes[0].update(bytes([shade]) * frame.planes[0].buffer_size)
        container.mux(stream.encode(frame))
    container.mux(stream.encode())
with av.open(io.BytesIO(movie.getvalue())) as container:
    frames = [frame.reformat(format="rgb24") for frame in container.decode(video=0)]
seen = [bytes(frame.planes[0])[0] for frame in frames]
assert all(abs(got - shade) <= 4 for got, shade in zip(seen, SHADES, strict=True)), seen

tone = array.array("h", (int(8000 * math.sin(n / 10)) for n in range(4800))).tobytes()
sound = io.BytesIO()
with av.open(sound, "w", format="flac") as container:
    stream = container.add_stream("flac", rate=16000, layout="mono")
    frame = av.AudioFrame("s16", "mono", 4800)
    frame.sample_rate = 16000
    frame.planes[0].update(tone)
    container.mux(stream.encode(frame) + stream.encode())
with av.open(io.BytesIO(sound.getvalue())) as container:
    parts = [bytes(frame.planes[0])[: 2 * frame.samples] for frame in container.decode(audio=0)]
assert b"".join(parts) == tone
