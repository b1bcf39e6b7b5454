"""One run's samples at one spacing, as binary records after a header that describes them.

The .p and .t files are made from these. A log only grows, and thinning writes a new one, so the records that a
checkpoint counts never change under it. It keeps the layout that it began with: fields are read and written by name.
"""

import json
import math
import os
import zlib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phylomc.data.text import listing
from phylomc.errors import InputError
from phylomc.models.keys import FreeSlots, free_slots
from phylomc.models.model import Model
from phylomc.store.atomic import naming

BATCH_BYTES = 1 << 21
MAGIC = b"phylomc samples "
LOG_NAMES = r"run[1-9][0-9]*\.every[0-9]+\.samples"
Layout = np.dtype[np.void]


def log_path(folder: Path, run: int, spacing: int) -> Path:
    return folder / f"run{run + 1}.every{spacing}.samples"


def named_layout(dtype: Layout, slots: FreeSlots) -> Layout:
    """The same bytes, with a field for each free parameter in place of `values`, and without empty fields."""
    fields: dict[str, Any] = dict(dtype.fields or {})
    values, offset = fields.pop("values")
    fields = {name: (kind, start) for name, (kind, start) in fields.items() if kind.itemsize}
    for key, (start, size) in slots.items():
        fields[f"values.{key}"] = np.dtype((values.base, (size,))), offset + start * values.base.itemsize
    return _layout(fields, dtype.itemsize)


def _layout(fields: dict[str, Any], size: int) -> Layout:
    """`fields` has each one's type and offset."""
    formats, offsets = zip(*fields.values(), strict=True)
    return np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size})


def header(layout: Layout) -> bytes:
    fields = [
        {"name": name, "type": kind.base.str, "shape": kind.shape, "offset": offset}
        for name, (kind, offset, *_) in (layout.fields or {}).items()
    ]
    text = json.dumps({"record_bytes": layout.itemsize, "fields": fields}).encode() + b"\n"
    return _first_line(text) + text


def _first_line(description: bytes) -> bytes:
    return MAGIC + b"%08x\n" % zlib.crc32(description)


def _read_header(path: Path) -> tuple[Layout, int] | None:
    """The records' layout, and where they start. None if the header is damaged."""
    with path.open("rb") as file:
        first_line, text = file.readline(), file.readline()
    if first_line != _first_line(text):
        return None
    described = json.loads(text)
    fields = {each["name"]: ((each["type"], tuple(each["shape"])), each["offset"]) for each in described["fields"]}
    return _layout(fields, described["record_bytes"]), len(first_line) + len(text)


def _stretches(first: Layout, second: Layout) -> tuple[Layout, Layout]:
    """Layouts to copy between. Fields that adjoin in both become one, since NumPy copies a field at a time."""
    stretches: list[_Stretch] = []
    first_fields: dict[str, Any] = dict(first.fields or {})
    second_fields: dict[str, Any] = dict(second.fields or {})
    for name, (kind, offset, *_) in sorted(first_fields.items(), key=lambda field: field[1][1]):
        other_kind, other_offset = second_fields[name][:2]
        new = _Stretch((kind.base, other_kind.base), (offset, other_offset), math.prod(kind.shape))
        if stretches and (last := stretches[-1]).types == new.types and last.ends == new.starts:
            stretches[-1] = last._replace(size=last.size + new.size)
        else:
            stretches.append(new)

    def merged(side: int, size: int) -> Layout:
        fields = (((each.types[side], (each.size,)), each.starts[side]) for each in stretches)
        return _layout({str(number): field for number, field in enumerate(fields)}, size)

    return merged(0, first.itemsize), merged(1, second.itemsize)


class _Stretch(NamedTuple):
    """Numbers that follow one another in each of two layouts."""

    types: tuple[np.dtype[Any], ...]
    starts: tuple[int, ...]
    size: int

    @property
    def ends(self) -> tuple[int, ...]:
        return tuple(start + self.size * kind.itemsize for kind, start in zip(self.types, self.starts, strict=True))


class SampleCodec:
    """Between samples as the sampler gives them, and records in any layout with the same fields."""

    def __init__(self, dtype: Layout, model: Model) -> None:
        self.dtype, self._values = dtype, model.values
        self.batch_size = 2 * max(1, BATCH_BYTES // (2 * dtype.itemsize))  # even, for thinning
        named = named_layout(dtype, free_slots(model))
        self.packed = np.dtype([(name, named[name]) for name in named.names or ()])  # a new log's layout
        self._stretches = cache(partial(_stretches, named))

    def require_same_fields(self, layout: Layout, path: Path) -> None:
        """More samples would leave a field of the log unfilled, or have nowhere to put one of their own."""
        stored, own = (
            {(name, each[name].shape, each[name].base.name) for name in each.names or ()}
            for each in (layout, self.packed)
        )
        if differing := sorted({name for name, *_ in stored ^ own}):
            raise InputError(
                f"the samples in {path} differ in {listing(differing)} from those that this version of phylomc takes. "
                "Resume with the version that wrote them; `phylomc summarize` still reads the .p and .t files."
            )

    def encode(self, samples: NDArray[np.void], layout: Layout) -> bytes:
        own, stored = self._stretches(layout)
        records = np.zeros(len(samples), stored)
        records[:] = samples.view(own)
        return records.tobytes()

    def decode(self, data: bytes, layout: Layout) -> NDArray[np.void]:
        own, stored = self._stretches(layout)
        records = np.frombuffer(data, stored)
        samples = np.zeros(len(records), self.dtype)
        samples["values"] = self._values  # for the fixed ones
        samples.view(own)[:] = records
        return samples


class SampleLog:
    """Make one with `create` or `reopen`. `checksum` is the CRC-32 of its `count` records."""

    def __init__(self, path: Path, codec: SampleCodec, layout: Layout, start: int) -> None:
        self.path, self.count, self.checksum = path, 0, 0
        self._codec, self._layout, self._start = codec, layout, start

    @classmethod
    def create(cls, path: Path, codec: SampleCodec) -> Self:
        with naming(path):
            start = path.write_bytes(header(codec.packed))
        return cls(path, codec, codec.packed, start)

    @classmethod
    def reopen(cls, path: Path, codec: SampleCodec, count: int, checksum: int) -> Self | None:
        """At the records that a checkpoint counts. None if they are lost or damaged."""
        if not path.exists() or (described := _read_header(path)) is None:
            return None
        log = cls(path, codec, *described)
        codec.require_same_fields(log._layout, path)
        log.count = count
        for _, data in log._chunks():
            log.checksum = zlib.crc32(data, log.checksum)
        return log if path.stat().st_size >= log._end and log.checksum == checksum else None

    @property
    def _end(self) -> int:
        return self._start + self.count * self._layout.itemsize

    def cut(self) -> Self:
        """Drop any records past `count`."""
        with naming(self.path), self.path.open("ab") as file:
            file.truncate(self._end)
        return self

    def append(self, samples: NDArray[np.void]) -> None:
        data = self._codec.encode(samples, self._layout)
        with naming(self.path), self.path.open("ab") as file:
            if file.tell() != self._end:  # as when a lease ran out during a suspension
                raise InputError(f"another process has changed {self.path}, so this one stops")
            file.write(data)
        self.count += len(samples)
        self.checksum = zlib.crc32(data, self.checksum)

    def flush(self) -> None:
        with naming(self.path), self.path.open("ab") as file:
            os.fsync(file.fileno())

    def samples(self) -> NDArray[np.void]:
        samples = np.empty(self.count, self._codec.dtype)
        for first, batch in self.batches():
            samples[first : first + len(batch)] = batch
        return samples

    def sample(self, number: int) -> np.void:
        size = self._layout.itemsize
        with self.path.open("rb") as file:
            file.seek(self._start + number * size)
            return self._codec.decode(file.read(size), self._layout)[0]

    def batches(self) -> Iterator[tuple[int, NDArray[np.void]]]:
        """The number of a first sample, always even, and those from it on."""
        return ((first, self._codec.decode(data, self._layout)) for first, data in self._chunks())

    def _chunks(self) -> Iterator[tuple[int, bytes]]:
        size = self._codec.batch_size
        with self.path.open("rb") as file:
            file.seek(self._start)
            for first in range(0, self.count, size):
                yield first, file.read(min(size, self.count - first) * self._layout.itemsize)

    def thinned(self, path: Path) -> "SampleLog":
        """A new log of every other sample."""
        thin = SampleLog.create(path, self._codec)
        for _, batch in self.batches():
            thin.append(batch[::2])
        return thin
