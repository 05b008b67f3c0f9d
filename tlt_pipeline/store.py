"""The content-addressed store: a result is filed under a digest of all that it depends on.

A record is an uncompressed zip of Parquet tables, NumPy arrays, raw bytes and JSON. The zip's checksums
reveal damage, and nothing in it is a pickle.
"""

import io
import json
import os
import struct
import uuid
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash

from tlt_pipeline.errors import PipelineError

FORMAT = b"tlt-record 1"

Record = dict[str, Any]

# Damage to a zip's headers shows as any of these. An OSError of another kind is the disk's, and is raised.
_UNREADABLE = (
    FileNotFoundError,
    zipfile.BadZipFile,
    EOFError,
    KeyError,
    RuntimeError,
    ValueError,
    struct.error,
)

_DECODERS: dict[str, Callable[[bytes], Any]] = {
    "parquet": lambda data: pd.read_parquet(io.BytesIO(data)),
    "npy": lambda data: np.load(io.BytesIO(data), allow_pickle=False),
    "bin": bytes,
    "json": json.loads,
}


def digest(*parts: Any) -> str:
    """A key for JSON-like values. Dates and paths count as their text."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True, default=str).encode())


def table_digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return digest(list(table.columns), xxhash.xxh3_128_hexdigest(rows.tobytes()))


def file_digest(file: Path) -> str:
    state = xxhash.xxh3_128()
    with file.open("rb") as stream:
        while block := stream.read(2**20):
            state.update(block)
    return state.hexdigest()


def write_atomically(file: Path, data: bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def write_record(file: Path, record: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = FORMAT
        for name, value in record.items():
            suffix, data = _encode(value)
            archive.writestr(zipfile.ZipInfo(f"{name}.{suffix}"), data)
    write_atomically(file, buffer.getvalue())


def read_record(file: Path, *names: str) -> Record | None:
    """The named members, or all of them. None if the file is missing, damaged or of another format."""
    try:
        with _opened(file) as archive:
            if archive.comment != FORMAT:
                return None
            members = [member.rsplit(".", 1) for member in archive.namelist()]
            return {
                name: _DECODERS[suffix](archive.read(f"{name}.{suffix}"))
                for name, suffix in members
                if not names or name in names
            }
    except _UNREADABLE:
        return None


def _opened(file: Path) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(file)
    if any(member.compress_type or member.header_offset < 0 or member.comment for member in archive.filelist):
        archive.close()
        raise zipfile.BadZipFile
    return archive


def _encode(value: Any) -> tuple[str, bytes]:
    if isinstance(value, pd.DataFrame):
        return "parquet", value.to_parquet(index=False)
    if isinstance(value, np.ndarray):
        buffer = io.BytesIO()
        np.save(buffer, value, allow_pickle=False)
        return "npy", buffer.getvalue()
    if isinstance(value, bytes):
        return "bin", value
    return "json", json.dumps(value).encode()


@dataclass(frozen=True)
class Store:
    root: Path
    touched: set[str] = field(default_factory=set, compare=False)
    """The keys that have been asked for, which is how pruning knows what is in use."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Store, (self.root,)

    def path(self, key: str) -> Path:
        self.touched.add(key)
        return self.root / key[:2] / f"{key}.zip"

    def get(self, key: str, *names: str) -> Record | None:
        return read_record(self.path(key), *names)

    def has(self, key: str) -> bool:
        """Whether the entry is there and whole. It is checked, not decoded."""
        try:
            with _opened(self.path(key)) as archive:
                return archive.comment == FORMAT and archive.testzip() is None
        except _UNREADABLE:
            return False

    def read(self, key: str, *names: str) -> Record:
        """An entry that an earlier stage has made."""
        record = self.get(key, *names)
        if record is None:
            raise PipelineError(f"{self.path(key)} is missing or damaged. Run the whole season to remake it.")
        return record

    def put(self, key: str, record: Mapping[str, Any]) -> None:
        write_record(self.path(key), record)

    def unchanged_since(self, keys: Iterable[str], moment: float) -> bool:
        try:
            return all(os.stat(f"{self.root}/{key[:2]}/{key}.zip").st_ctime <= moment for key in keys)  # noqa: PTH116
        except FileNotFoundError:
            return False
