import gc
import time
from concurrent.futures import ThreadPoolExecutor

from wheelforge.system.python_syntax import parse_module


def test_threads_parse_side_by_side():
    def let_others_run(phase, info):
        time.sleep(0.0001)

    def statements(depth):
        if depth:
            return statements(depth - 1)
        return len(parse_module("x = [[1, 2], [3, 4]]\n" * 300).body)

    gc.callbacks.append(let_others_run)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(statements, range(8))) == [300] * 8
    finally:
        gc.callbacks.remove(let_others_run)
