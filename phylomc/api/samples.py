"""`phylomc.load` and `phylomc.summarize`: results from samples that are already on disk."""

from collections.abc import Iterable

from phylomc.api.outputs import require_free
from phylomc.api.result import Result
from phylomc.api.sources import PathLike, paths_of
from phylomc.data.inputs import noting_inputs, spare_inputs
from phylomc.data.text import user_path
from phylomc.errors import InputError, explained
from phylomc.jobs.summarize import summarize_files
from phylomc.report.write import REPORT_FILES, write_report


def load(folder: PathLike) -> Result:
    """Reopen a run, finished or still going. Nothing is written.

    Args:
        folder: The run's folder.

    Returns:
        The samples in its .p and .t files, summarised with the run's own burn-in, precision and outgroup.

    Raises:
        InputError: If the folder holds no samples that can be read.
    """
    path = user_path(folder).absolute()
    result = summarize(path)
    result.folder = path if path.is_dir() else path.parent
    return result


def summarize(
    sources: PathLike | Iterable[PathLike],
    *,
    burnin: float | None = None,
    precision: float | None = None,
    outgroup: str | Iterable[str] = (),
    output: PathLike | None = None,
    overwrite: bool = False,
) -> Result:
    """Summarise the samples of phylomc, MrBayes, BEAST or RevBayes, finished or still running.

    Args:
        sources: A folder, or the .t or .trees file of each run of one analysis. Parameters come from the .p or .log
            file beside each.
        burnin: The share of each run to drop, from 0 up to but not including 1. By default the run's own, or 0.25.
        precision: The largest standard error of a clade's probability that counts as converged, above 0 and at most
            0.5. By default the run's own, or a config's default.
        outgroup: A taxon, or several, to draw the trees from. By default the run's own.
        output: A folder for the tables, figures and report. By default nothing is written.
        overwrite: Replace summaries that are already there.

    Returns:
        The samples and their summaries. Rooted trees are summarised as time trees.

    Raises:
        InputError: For files that cannot be read or are not runs of one analysis, a value out of range, or a mistake in
            `output`.
    """
    paths = paths_of(sources, "sources")
    if not paths:
        raise InputError("there is no folder or .t file to summarise")
    out = None if output is None else user_path(output)
    try:
        outputs = [out / name for name in REPORT_FILES] if out else []
        require_free(outputs, paths, overwrite)
        with noting_inputs() as inputs:
            summary, info = summarize_files(
                paths, burnin, precision, [outgroup] if isinstance(outgroup, str) else [*outgroup]
            )
        if out:
            spare_inputs(inputs, outputs)
            write_report(out, summary, info)
    except OSError as error:
        raise InputError(explained(error)) from None
    return Result(summary, info, out)
