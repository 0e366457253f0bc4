import pytest

from distnet.grn import fitting, neighbours, samples, sums


@pytest.fixture
def small_blocks(monkeypatch):
    """Several blocks and lanes of samples, and several blocks, tiles and panels of targets."""
    monkeypatch.setattr(samples, "rows_per_chunk", lambda *_: 2)
    monkeypatch.setattr(samples, "sparse_rows_per_chunk", lambda _: 4)
    monkeypatch.setattr(fitting, "TARGETS_PER_BLOCK", 8)
    monkeypatch.setattr(neighbours, "GENES_PER_SEARCH", 7)
    monkeypatch.setattr(sums, "TARGETS_PER_TILE", 11)
    monkeypatch.setattr(sums, "PAIRS_PER_PANEL", 2 * 11 * 8)
