"""The Zarr codec of sparse chunks. Zarr finds it by an entry point in pyproject.toml."""

from dataclasses import dataclass
from typing import Any, Self

from zarr.abc.codec import ArrayBytesCodec

from distnet.store.chunk_files import SPARSE_CODEC, pack_rows, unpack_rows
from distnet.store.sparse_rows import compressed


@dataclass(frozen=True)
class SparseRows(ArrayBytesCodec):
    """Lets Zarr and xarray read such an array as a dense one, wherever distnet is installed."""

    is_fixed_size = False

    @classmethod
    def from_dict(cls, data: Any) -> Self:
        return cls()

    def to_dict(self) -> dict[str, Any]:
        return {"name": SPARSE_CODEC}

    async def _decode_single(self, chunk: Any, spec: Any) -> Any:
        block = unpack_rows(chunk.to_bytes(), spec.shape[1], spec.dtype.to_native_dtype())
        block.resize(spec.shape)
        return spec.prototype.nd_buffer.from_numpy_array(block.toarray())

    async def _encode_single(self, chunk: Any, spec: Any) -> Any:
        return spec.prototype.buffer.from_bytes(pack_rows(compressed(chunk.as_numpy_array())))

    def compute_encoded_size(self, input_byte_length: int, chunk_spec: Any) -> int:
        raise NotImplementedError
