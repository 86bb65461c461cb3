"""Write small ONNX models of float tensors, where the onnx package is not to be had."""

FLOAT, FLOAT16 = 1, 10  # the types of tensors
INT, INTS = 2, 7  # and of attributes


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Protocol Buffers encoding of (number, value) pairs."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += varint(number << 3) + varint(value)
        else:
            data = value.encode() if isinstance(value, str) else value
            encoded += varint(number << 3 | 2) + varint(len(data)) + data
    return encoded


def _attribute(name, value):
    if isinstance(value, int):
        return message((1, name), (3, value), (20, INT))
    return message((1, name), *((8, each) for each in value), (20, INTS))


def node(operator, inputs, output, domain="", **integers):
    attributes = [(5, _attribute(name, value)) for name, value in integers.items()]
    named_inputs = ((1, name) for name in inputs)
    return message(*named_inputs, (2, output), (4, operator), *attributes, (7, domain))


def _value(name, shape=None):
    axes = ((1, message((2 if isinstance(size, str) else 1, size))) for size in shape or ())
    sizes = [] if shape is None else [(2, message(*axes))]
    return message((1, name), (2, message((1, message((1, FLOAT), *sizes)))))


def _weight(name, array):
    sizes = ((1, size) for size in array.shape)
    return message(*sizes, (2, FLOAT), (8, name), (9, array.astype("<f4").tobytes()))


def model(nodes, inputs, weights=None, opset=17):
    """`inputs` maps names to shapes and `weights` names to arrays. The output is named y."""
    graph = message(
        *((1, each) for each in nodes),
        (2, "tiny"),
        *((5, _weight(name, array)) for name, array in (weights or {}).items()),
        *((11, _value(name, shape)) for name, shape in inputs.items()),
        (12, _value("y")),
    )
    opsets = {"": opset, "ai.onnx.ml": 3, "com.microsoft": 1}
    return message((1, 8), (7, graph), *((8, message((1, d), (2, v))) for d, v in opsets.items()))
