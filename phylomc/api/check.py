"""`phylomc.check`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from phylomc.api.sources import Settings, Source, analyse
from phylomc.execution.progress import Progress
from phylomc.prepare import preflight
from phylomc.prepare.notes import texts_of

if TYPE_CHECKING:
    from phylomc.jobs.posterior.timing import Timing


@dataclass(frozen=True)
class PartitionFacts:
    """One partition, as it would be analysed.

    Attributes:
        name: Its name in the config or the file.
        datatype: As a config's `datatype` names it.
        model: Its model, in canonical form.
        sites: The number of sites that are analysed.
        patterns: The number of distinct sites among those.
    """

    name: str
    datatype: str
    model: str
    sites: int
    patterns: int


@dataclass(frozen=True)
class Preflight:
    """What a run would analyse. Printing it gives the notes.

    Attributes:
        taxa: The names, without those that are deleted.
        sites: The number of sites, without those that are excluded.
        patterns: The number of distinct sites, summed over the partitions.
        missing: The share of cells that are gaps or missing.
        empty: The taxa that have no data at all.
        identical: Each group of taxa with the same sequence.
        partitions: The `name`, `datatype`, `model`, `sites` and `patterns` of each.
        memory_bytes: About how much memory a run needs.
        checksum: SHA-256 of the data as analysed, which is the same in every file format.
        notes: The sentences with which a run starts, and one on the time if that was measured.
        timing: `seconds` for so many `generations`, at `generations_per_second`; None unless it was asked for.
    """

    taxa: tuple[str, ...]
    sites: int
    patterns: int
    missing: float
    empty: list[str]
    identical: list[list[str]]
    partitions: list[PartitionFacts]
    memory_bytes: int
    checksum: str
    notes: tuple[str, ...]
    timing: "Timing | None" = None

    def __repr__(self) -> str:
        return "\n".join(self.notes)


def check(source: Source, *, config: Settings | None = None, timing: bool = False, **options: Any) -> Preflight:
    """Read the data and the settings as `run` would, and say what it would analyse. Nothing is written.

    Args:
        source: An alignment or a config, in any form that `run` takes.
        config: Settings for an alignment given as `source`, as for `run`.
        timing: Also sample for a second, to say how long a run takes at least. This may first compile the sampler.
        options: Any top-level or `mcmc` key of a config, such as `model`.

    Returns:
        The facts about the data and the model, and the notes on them.

    Raises:
        InputError: For a mistake in the data or the settings, or if a run would not fit in this machine's memory.
    """
    analysis = analyse(source, config, options, check_memory=True)
    taxa, partitions = analysis.taxa, analysis.partitions
    missing = preflight.missing_by_taxon(partitions)
    notes, measured = texts_of(analysis.notes), None
    if timing:
        from phylomc.jobs.posterior.timing import describe_timing, measure_timing

        measured = measure_timing(analysis, Progress())
        notes = (*notes, describe_timing(analysis, measured))
    return Preflight(
        taxa=taxa,
        sites=analysis.sites,
        patterns=preflight.pattern_count(partitions),
        missing=float(missing.mean()),
        empty=[taxon for taxon, share in zip(taxa, missing, strict=True) if share == 1],
        identical=preflight.identical_sequences(taxa, partitions),
        partitions=[
            PartitionFacts(one.name, one.datatype.value, model, one.sites, preflight.pattern_count([one]))
            for one, model in zip(partitions, analysis.models, strict=True)
        ],
        memory_bytes=preflight.memory_at_end(analysis.model, len(taxa), analysis.config.mcmc),
        checksum=analysis.checksum,
        notes=notes,
        timing=measured,
    )
