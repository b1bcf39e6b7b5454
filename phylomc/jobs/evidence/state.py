"""Where the stepping stones of an analysis stand, and their checkpoint."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from phylomc.approximations.peak_table import Peaks
from phylomc.compiled import Floats
from phylomc.mcmc.schema import ChainStates
from phylomc.mcmc.snapshot import Snapshot, named_arrays, states_in
from phylomc.models.keys import free_slots
from phylomc.models.model import Model
from phylomc.store.checkpoint import Checkpoint, write_checkpoint
from phylomc.store.guard import Fingerprint
from phylomc.store.resume import resume_from


@dataclass
class Stone:
    power: float
    due: int = 1  # how many jobs it should have had
    done: int = 0
    log_weights: Floats = field(default_factory=lambda: np.zeros(0))
    chain: Snapshot = field(default_factory=dict)


@dataclass
class Replicate:
    """A path of its own, from a reference that is fitted to these samples of the posterior."""

    posterior: ChainStates
    peaks: Peaks  # that its run had polished
    stones: list[Stone]  # by power


@dataclass
class Stones:
    seed: int
    arithmetic: str
    generations: int  # of the run that the references are fitted to
    posterior_converged: bool
    replicates: list[Replicate]
    seconds: float = 0.0

    def save(self, folder: Path, fingerprint: Fingerprint, model: Model) -> None:
        snapshots: list[Snapshot] = []
        for replicate in self.replicates:
            snapshots.append(replicate.posterior._asdict() | named_arrays("peaks", replicate.peaks))
            snapshots += [{"log_weights": stone.log_weights, **stone.chain} for stone in replicate.stones]
        head = {name: value for name, value in vars(self).items() if name != "replicates"}
        paths = [[(stone.power, stone.due, stone.done) for stone in each.stones] for each in self.replicates]
        record = {"head": head, "paths": paths, "fingerprint": fingerprint, "slots": free_slots(model)}
        folder.mkdir(exist_ok=True)
        write_checkpoint(folder, Checkpoint(record, snapshots))


def resume_stones(
    folder: Path,
    output: Path,
    model: Model,
    fingerprint: Callable[[int, str], Fingerprint],
    warn: Callable[[str], None],
) -> Stones | None:
    """From the last sound checkpoint in `folder`, if it has any. `fingerprint` takes a seed and an arithmetic."""
    return resume_from(
        folder,
        output,
        model,
        fingerprint=lambda record: fingerprint(record["head"]["seed"], record["head"]["arithmetic"]),
        unpack=_unpack,
        warn=warn,
        if_all_damaged=f"every checkpoint in {folder} is damaged; delete that folder to lay the stones again",
    )


def _unpack(checkpoint: Checkpoint) -> Stones:
    snapshots, replicates = iter(checkpoint.snapshots), []
    for path in checkpoint.record["paths"]:
        samples, stones = next(snapshots), []
        for power, due, done in path:
            chain = next(snapshots)
            stones.append(Stone(power, due, done, chain.pop("log_weights"), chain))
        posterior = states_in(samples, "", ChainStates)
        replicates.append(Replicate(posterior, states_in(samples, "peaks", Peaks), stones))
    return Stones(replicates=replicates, **checkpoint.record["head"])
