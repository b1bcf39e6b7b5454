"""`phylomc.run_batch`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from phylomc.api.sources import PathLike, Settings, resolve, shared_settings
from phylomc.config import Config, configure
from phylomc.config.loading import validate
from phylomc.data.inputs import noting_inputs
from phylomc.data.text import user_path
from phylomc.errors import InputError
from phylomc.execution.cluster import SchedulerLike, connect_if_given
from phylomc.execution.progress import Progress
from phylomc.execution.resources import usable_cores
from phylomc.jobs.batch.loop import run_all
from phylomc.jobs.batch.names import folder_names
from phylomc.jobs.batch.outcome import TABLE as TABLE
from phylomc.jobs.batch.outcome import Outcome, require_own_table
from phylomc.jobs.batch.rows import starting_rows
from phylomc.jobs.batch.runners import ClusterRunner, LocalRunner, Runner
from phylomc.models.strings import parse_model
from phylomc.store.lock import holding

DEFAULT_FOLDER = "batch.phylomc"
LOCK = ".batch.lock"


def run_batch(
    sources: Iterable[PathLike],
    *,
    config: Settings | None = None,
    scheduler: "SchedulerLike | None" = None,
    overwrite: bool = False,
    quiet: bool = False,
    **options: Any,
) -> list[Outcome]:
    """Analyse each file by itself, as `run` would, into a folder of its own under `output`, with batch.tsv for all.

    The same call resumes a stopped batch.

    Args:
        sources: The paths of alignments or configs. One that is repeated is analysed once.
        config: Settings for every alignment: a config's path, a mapping or a `Config`.
        scheduler: A Dask scheduler's address, a `Scheduler` with TLS files, or a Dask `Client`. Each analysis goes to a
            worker. By default, each goes to a process of this machine.
        overwrite: Delete each folder's results and start anew.
        quiet: Print no notes or progress.
        options: Any top-level or `mcmc` key of a config. `output` (by default batch.phylomc) and `cores` are for the
            whole batch, and the others for each file.

    Returns:
        The outcome of each file, in their order. A file that fails does not stop the others, and raises nothing: its
        status is "failed".

    Raises:
        InputError: For a mistake in the shared settings or the batch's folder, or a cluster that cannot be used.
    """
    files = _files(sources)
    with noting_inputs() as shared_inputs:
        shared = None if config is None else validate(shared_settings(config))
    common = configure(shared or Config(), **options)  # a mistake here would fail every file
    if common.model:
        parse_model(common.model)
    folder = common.output if "output" in common.model_fields_set else Path(DEFAULT_FOLDER).resolve()
    names = folder_names(files)
    jobs = [Outcome(folder / name, "unfinished", source=file) for file, name in zip(files, names, strict=True)]
    cores = usable_cores(common.mcmc.cores)
    progress = Progress(quiet)

    def config_of(job: Outcome) -> Config:
        own = {"output": job.folder, "cores": max(1, cores // len(jobs))}
        return resolve(job.source, shared, options | own)[0]

    with connect_if_given(scheduler, progress.say) as cluster, holding(folder, folder / LOCK):
        rows = starting_rows(jobs, config_of, shared_inputs, folder)
        if not overwrite:
            require_own_table(folder)
        if cluster:
            cluster.await_worker(common.mcmc.max_seconds)
        runner: Runner = ClusterRunner(cluster) if cluster else LocalRunner(cores, progress)
        return run_all(jobs if overwrite else rows, config_of, runner, folder, overwrite, progress)


def _files(sources: Iterable[PathLike]) -> list[Path]:
    given = list(sources) if isinstance(sources, Iterable) and not isinstance(sources, str) else []
    if not given or not all(isinstance(source, str | os.PathLike) for source in given):
        raise InputError("a batch is a list of one or more files, such as sorted(Path('genes').glob('*.fasta'))")
    # Links are not followed: a link's own name is the gene's.
    return list(dict.fromkeys(Path(os.path.abspath(user_path(source))) for source in given))  # noqa: PTH100
