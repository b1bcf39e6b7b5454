"""Checkpoints: a ZIP of NumPy arrays, each with a checksum, and a JSON record of where the run stands. No pickle."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phylomc.errors import InputError
from phylomc.mcmc.snapshot import Snapshot
from phylomc.store.atomic import durably, replacing

FORMAT = 2
NEWEST, PREVIOUS = "checkpoint.npz", "checkpoint.previous.npz"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)


@dataclass(frozen=True)
class Checkpoint:
    record: dict[str, Any]
    snapshots: list[Snapshot]
    format: int = FORMAT  # as it was read; `resume_from` migrates it


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """The newest becomes the previous one. A crash at any moment leaves at least one of them whole."""
    arrays: dict[str, Any] = {}
    for run, snapshot in enumerate(checkpoint.snapshots):
        arrays |= {f"{run}/{name}": array for name, array in snapshot.items()}
    head = {"format": FORMAT, "runs": len(checkpoint.snapshots), "arrays": len(arrays), "record": checkpoint.record}
    arrays["head"] = np.frombuffer(json.dumps(head).encode(), np.uint8)
    with replacing(folder / NEWEST) as temporary:
        with durably(temporary, "wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        if (folder / NEWEST).exists():
            (folder / NEWEST).replace(folder / PREVIOUS)


def read_checkpoints(folder: Path) -> Iterator[tuple[Path, Checkpoint | None]]:
    """Those that exist, newest first. None stands for a damaged one."""
    for path in (folder / NEWEST, folder / PREVIOUS):
        if path.exists():
            yield path, _read(path)


def _read(path: Path) -> Checkpoint | None:
    data = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(data) as archive:
            if archive.testzip() is not None:
                return None
        data.seek(0)
        with np.load(data, allow_pickle=False) as file:
            arrays = dict(file)
        head = json.loads(arrays.pop("head").tobytes())
    except _DAMAGE:
        return None
    if head["format"] > FORMAT:
        raise InputError(f"{path} was written by a newer phylomc (format {head['format']}); upgrade to resume it")
    if len(arrays) != head["arrays"]:
        return None
    snapshots: list[Snapshot] = [{} for _ in range(head["runs"])]
    for key, array in arrays.items():
        run, _, name = key.partition("/")
        snapshots[int(run)][name] = array
    return Checkpoint(head["record"], snapshots, head["format"])
