"""The runs in a file of sampled trees and its log, also while they are being written."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.data.text import blame
from phylomc.errors import InputError
from phylomc.priors.dating import ROOT_AGE
from phylomc.store.sample_files import RunFiles, find_runs
from phylomc.store.sampled_columns import SampledColumns, is_table, read_columns
from phylomc.store.sampled_trees import SampledTrees, read_trees
from phylomc.store.samples import RunSamples

Integers = NDArray[np.int64]

_UNFINISHED = 2  # samples by which the trees may be ahead of the log, while both are being written


class StoredRuns(NamedTuple):
    taxa: tuple[str, ...]
    runs: list[RunSamples]  # several if RevBayes has combined them
    is_rooted: bool
    log: SampledColumns  # as it was read


def read_run(trees: Path, taxa: Sequence[str] | None = None) -> tuple[tuple[str, ...], RunSamples]:
    """The taxa and samples of a file that holds one run, with the log beside it."""
    stored = read_runs(find_runs([trees])[0], taxa)
    (run,) = stored.runs
    return stored.taxa, run


def read_runs(files: RunFiles, taxa: Sequence[str] | None = None) -> StoredRuns:
    """With `taxa`, the trees must have those. Without a log, the columns are those beside the trees, and TL."""
    with blame(files.trees):
        trees = read_trees(files.trees, taxa)
        log = read_columns(files.trees) if is_table(files.trees) else None
        tree_rows = _rows_of_runs(trees.generations, log.replicates if log else None)
    with blame(files.log or files.trees):
        log = read_columns(files.log) if files.log else log
        columns = log or SampledColumns(trees.generations, {}, None, lists_fixed=False, unread=[])
        log_rows = _rows_of_runs(columns.generations, columns.replicates)
    with blame(f"{files.trees} and {files.log} do not fit together"):
        if len(tree_rows) != len(log_rows):
            raise InputError("one holds more runs than the other")
        runs = [_paired(trees, columns, *rows) for rows in zip(tree_rows, log_rows, strict=True)]
    for run in runs:
        if not files.log:
            run.columns.setdefault("TL", run.length[:, int(run.is_rooted) :].sum(axis=1, dtype=np.float64))
        if run.is_rooted and len(run.columns.get(ROOT_AGE, ())) == len(run.length):  # no tip need be of age 0
            run.length[:, 0] = np.maximum(run.length[:, 0], run.columns[ROOT_AGE])
    return StoredRuns(trees.taxa, runs, trees.is_rooted, columns)


def _rows_of_runs(generations: Integers, replicates: NDArray[np.float64] | None) -> list[Integers]:
    if replicates is not None:
        replicates = replicates[: len(generations)]
        return [np.flatnonzero(replicates == replicate) for replicate in np.unique(replicates)]
    if len(back := np.flatnonzero(np.diff(generations) <= 0)):
        before, after = generations[back[0] : back[0] + 2]
        raise InputError(f"generation {after} follows generation {before}; give each run as a file of its own")
    return [np.arange(len(generations))]


def _paired(trees: SampledTrees, log: SampledColumns, rows: Integers, log_rows: Integers) -> RunSamples:
    """Files at different spacings keep all their samples. At one spacing, rows without a partner yet are left out."""
    generations, logged = trees.generations[rows], log.generations[log_rows]
    if log.replicates is not None:  # combining numbers the rows anew, so all that is known is that both span the run
        logged = np.arange(len(log_rows))
    if log.replicates is not None or (_only_count(generations) and not _only_count(logged)):
        generations = np.linspace(logged[0], logged[-1], len(rows)).round().astype(np.int64)

    shared = min(len(rows), len(log_rows))
    if np.array_equal(generations[:shared], logged[:shared]) and len(rows) - shared <= _UNFINISHED:
        rows, log_rows, generations, logged = rows[:shared], log_rows[:shared], generations[:shared], logged[:shared]
    elif not (_spans_most(logged, generations) and _spans_most(generations, logged)):
        raise InputError(
            f"the trees are of generations {generations[0]:,} to {generations[-1]:,}, and the log of {logged[0]:,} to "
            f"{logged[-1]:,}. To summarise the trees alone, copy them to another folder"
        )
    kept = slice(rows[0], rows[-1] + 1) if _only_count(rows) else rows  # a slice makes no copy
    columns = {name: values[log_rows] for name, values in log.columns.items()}
    by_node = {name: values[kept] for name, values in trees.by_node.items()}
    return RunSamples.of(generations, columns, by_node, logged, trees.is_rooted)


def _only_count(numbers: Integers) -> bool:
    return len(numbers) > 1 and numbers[-1] - numbers[0] == len(numbers) - 1


def _spans_most(generations: Integers, others: Integers) -> bool:
    """Whether it reaches, give or take its own spacing, over half of the others."""
    spacing = np.diff(generations).max(initial=0)
    return bool(np.mean((others >= generations[0] - spacing) & (others <= generations[-1] + spacing)) >= 0.5)
