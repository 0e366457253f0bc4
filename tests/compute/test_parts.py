import gc
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from distnet.compute.parts import Part


def test_a_thread_reads_a_part_while_another_is_parsing_a_header(tmp_path):
    values = np.asfortranarray(np.arange(6).reshape(2, 3))
    part, others = Part.saved(f"{tmp_path}/state", {"values": values}), []
    thresholds = gc.get_threshold()

    def interrupt(*_):
        """A collection within Python's parser lets other threads run."""
        if sys._getframe(1).f_code.co_name == "parse" and len(others) < 20:
            others.append(pool.submit(part.get, "values"))
            wait(others, timeout=0.02)

    with ThreadPoolExecutor(1) as pool:
        gc.callbacks.append(interrupt)
        gc.set_threshold(1, 10**6)
        try:
            found = part["values"]
        finally:
            gc.callbacks.remove(interrupt)
            gc.set_threshold(*thresholds)
    assert all(np.array_equal(own, values) for own in [found, *(o.result() for o in others)])
