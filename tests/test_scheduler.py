import time

import dask.array as da
import pytest

from distnet.compute.graphs import run
from distnet.scheduler import compute, current_client


@pytest.mark.parametrize("scheduler", ["client"], indirect=True)
@pytest.mark.parametrize("submit", [compute, lambda array: run([array.to_delayed().item()])])
def test_a_graph_does_not_overtake_the_release_of_the_last(scheduler, submit, monkeypatch):
    client, held = current_client(), []
    earlier = client.compute(da.arange(4).sum())
    assert earlier.result() == 6
    tasks, update = client.cluster.scheduler.tasks, client.cluster.scheduler.update_graph

    async def handler(**message):
        held.append(earlier.key in tasks)
        await update(**message)

    monkeypatch.setitem(client.cluster.scheduler.stream_handlers, "update-graph", handler)
    client.loop.add_callback(time.sleep, 0.2)  # as on a busy machine
    earlier.release()
    assert list(submit(da.arange(5).sum())) == [10]
    assert held == [False]
