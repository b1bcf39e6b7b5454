"""A run folder as bytes, so that it can be resumed on a machine that does not share its file system."""

from pathlib import Path
from typing import NamedTuple

from phylomc.store.atomic import durably, replacing
from phylomc.store.checkpoint import NEWEST, PREVIOUS
from phylomc.store.folder import STATE

Files = dict[str, bytes]  # by their paths within a run folder


class Changes(NamedTuple):
    written: Files
    removed: list[str]


def pack(folder: Path, with_results: bool = False) -> Files:
    """A run resumes from its state alone. Of the other files, it needs to know only that they exist."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() if with_results or path.parent != folder else b""
        for path in [*folder.iterdir(), *(folder / STATE).iterdir()]
        if path.is_file() and path.suffix != ".lock"
    }


def unpack(files: Files, folder: Path) -> None:
    """Into an empty, temporary folder."""
    (folder / STATE).mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)


def changes_since(files: Files, folder: Path, with_results: bool) -> Changes:
    now = pack(folder, with_results)
    written = {name: data for name, data in now.items() if data not in (b"", files.get(name))}
    return Changes(written, [name for name in files if name not in now])


def apply(changes: Changes, folder: Path) -> None:
    """Samples, then the checkpoints that count them, then results: a crash on the way leaves a run that resumes."""
    checkpoints = [name for name in (f"{STATE}/{PREVIOUS}", f"{STATE}/{NEWEST}") if name in changes.written]
    results = [name for name in changes.written if not name.startswith(f"{STATE}/")]
    samples = [name for name in changes.written if name not in (*checkpoints, *results)]
    for name in (*samples, *checkpoints, *results):
        with replacing(folder / name) as temporary, durably(temporary, "wb") as file:
            file.write(changes.written[name])
    for name in changes.removed:
        (folder / name).unlink(missing_ok=True)
