"""From a config to an analysis: read the files, apply the settings, and check that they fit together."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.config import Config
from phylomc.config.priors import DEFAULT_PRIORS, PriorSettings, to_prior
from phylomc.data.alignment import Alignment, Sites
from phylomc.data.limits import MIN_TAXA
from phylomc.data.nexus_sets import Sets
from phylomc.data.partitions import Partition, make_partition
from phylomc.data.ranges import describe_sites
from phylomc.data.readers import convert_alignment, read_alignments
from phylomc.data.text import blame, listing, plural
from phylomc.errors import InputError
from phylomc.models.kinds import ORIGIN_AGE
from phylomc.models.rate_weights import rate_weights
from phylomc.models.strings import ModelSpec
from phylomc.prepare import preflight
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.dating import clock_groups, read_dating, require_possible
from phylomc.prepare.file_settings import with_file_settings
from phylomc.prepare.notes import Note, Topic, notes_on
from phylomc.prepare.parameters import model_and_priors
from phylomc.prepare.scheme import choose_model, divide
from phylomc.prepare.time_parameters import add_time_parameters
from phylomc.prepare.tree_settings import given_root, tree_settings
from phylomc.priors.joint import JointPrior
from phylomc.report.dating_text import dating_sentences

Rows = NDArray[np.int64]  # of the alignment, in order


class _Partitioned(NamedTuple):
    partitions: list[Partition]  # those that have sites
    specs: list[ModelSpec]  # the model of each
    own_priors: list[Mapping[str, PriorSettings]]  # of each
    emptied: list[str]  # the names of the others


def prepare(config: Config, alignment: Any = None, *, check_memory: bool = True) -> Analysis:
    """Read and check everything that `config` names.

    `alignment` stands in for the config's file: a Biopython MultipleSeqAlignment, a DendroPy CharacterMatrix, or a
    mapping from names to sequences. The result's `config` also holds what a NEXUS file itself sets.
    """
    data = _load(config, alignment)
    config, sets, file_notes = with_file_settings(config, data)
    effects: list[str] = []  # each stage adds what its settings did

    rows = _kept_rows(config, data, sets, effects)
    taxa = tuple(data.taxa[row] for row in rows)
    partitions, specs, own_priors, emptied = _partitioned(config, data, sets, rows, effects)

    model, priors = model_and_priors(config, partitions, specs, own_priors, emptied, effects)
    if len(partitions) > 1 and config.partition_rates != "equal" and not specs[0].fixed_relative_rate:
        effects += _uncounted_sites(partitions, config.rate_average == "all_sites")
    memory = preflight.memory_at_end(model, len(taxa), config.mcmc)
    if check_memory:
        preflight.require_memory(preflight.memory_needed(model, len(taxa), config.mcmc))

    clades = {
        name: frozenset(_tips(f"constraints: {name}", names, sets, rows))
        for name, names in (config.constraints or {}).items()
    }
    outgroup = _outgroup(config, sets, rows, effects)
    lengths = config.priors.get("branch_lengths", DEFAULT_PRIORS["branch_lengths"])
    lengths_prior = None if lengths["distribution"] == "fixed" or config.is_timed else to_prior(lengths)
    dating, given = None, given_root(config, taxa) if config.is_timed else None
    if config.is_timed:
        clades |= _ingroup(outgroup, len(taxa), effects)
        dating, clades = read_dating(config, taxa, clades, given, partial(_tips, sets=sets, rows=rows), effects)
        dating, model, own = add_time_parameters(config, dating, clock_groups(config, partitions, emptied), model)
        priors += tuple(own.values())
        effects += dating_sentences(dating, taxa, ((parameter.kind, prior) for parameter, prior in own.items()))
    start_tree, constraints = tree_settings(config, taxa, clades, effects)
    if dating:
        require_possible(dating, taxa, given if config.topology else None, _oldest_origin(config))

    notes = (
        *notes_on(Topic.OVERVIEW, preflight.describe_data(taxa, partitions, specs)),
        *notes_on(Topic.OVERVIEW, preflight.describe_links(model, partitions)),
        *file_notes,
        *notes_on(Topic.READING, data.notes),
        *notes_on(Topic.SETTINGS, effects),
        Note(Topic.MEMORY, f"Memory needed: about {preflight.format_bytes(memory)}."),
    )
    return Analysis(
        config=config,
        taxa=taxa,
        model=model,
        prior=JointPrior(lengths_prior, priors, constraints, config.topology is not None, dating),
        start_tree=start_tree,
        outgroup=outgroup,
        notes=notes,
        partitions=tuple(partitions),
        models=tuple(map(str, specs)),
        checksum=_checksum(taxa, partitions),
    )


def _load(config: Config, alignment: Any) -> Alignment:
    if alignment is not None:
        return convert_alignment(alignment, config.datatype)
    if not config.alignment_files:
        raise InputError("the key 'alignment' is missing; it names the data file")
    return read_alignments(config.alignment_files, config.datatype)


def _kept_rows(config: Config, data: Alignment, sets: Sets, notes: list[str]) -> Rows:
    """Of the taxa that are not deleted."""
    with blame("delete"):
        deleted = sets.listed_taxa(config.delete or ())
    rows = np.setdiff1d(np.arange(len(data.taxa)), deleted)
    if len(rows) < MIN_TAXA:
        count = f"`delete` leaves only {len(rows)}" if deleted.size else f"the alignment has only {len(rows)}"
        raise InputError(f"a tree needs at least {MIN_TAXA} taxa, but {count}")
    if deleted.size:
        notes.append(f"Deleted {plural(deleted.size, 'taxon', 'taxa')}: {listing([data.taxa[at] for at in deleted])}.")
    return rows


def _partitioned(config: Config, data: Alignment, sets: Sets, rows: Rows, notes: list[str]) -> _Partitioned:
    excluded, ordered = _site_settings(config, data, sets, notes)
    found = _Partitioned([], [], [], [])
    for part in divide(config, data, sets, excluded, notes):
        spec = choose_model(part, data, config) if part.sites.size else None
        if spec and (sites := _observable_sites(part.sites, spec, data, rows, notes)).size:
            partition = make_partition(part.name, spec.datatype, data.masks, sites, ordered, rows, spec.states)
            found.partitions.append(partition)
            found.specs.append(spec)
            found.own_priors.append(part.priors)
        else:
            found.emptied.append(part.name)
    if not found.partitions:
        raise InputError("no sites are left to analyse: all are excluded, or contradict the +ASC of their model")
    if found.emptied:
        notes.append(f"Partitions with no sites left: {listing(found.emptied)}.")
    return found


def _observable_sites(sites: Sites, spec: ModelSpec, data: Alignment, rows: Rows, notes: list[str]) -> Sites:
    """Without the characters that the model's correction for ascertainment says were never scored."""
    if not (spec.coding and spec.datatype.is_numbered):
        return sites
    unseen = spec.coding.contradicted_by(data.masks[np.ix_(rows, sites)])
    if unseen.any():
        notes.append(
            f"Left out as {spec.coding.unseen}, since +{spec.coding} is for data without such sites: "
            f"{describe_sites(sites[unseen])}."
        )
    return sites[~unseen]


def _tips(key: str, names: Sequence[str], sets: Sets, rows: Rows) -> list[int]:
    """The numbers in the tree of those named taxa that are not deleted."""
    with blame(key):
        kept = np.intersect1d(sets.listed_taxa(names), rows)
    return np.searchsorted(rows, kept).tolist()


def _outgroup(config: Config, sets: Sets, rows: Rows, notes: list[str]) -> tuple[int, ...]:
    outgroup = tuple(_tips("outgroup", config.outgroup or (), sets, rows))
    if len(outgroup) == len(rows):
        raise InputError("outgroup: it cannot hold every taxon")
    if config.outgroup and not outgroup:
        notes.append("The outgroup is deleted, so trees are drawn without one.")
    return outgroup


def _ingroup(outgroup: Sequence[int], taxa: int, notes: list[str]) -> dict[str, frozenset[int]]:
    """A time tree has a root of its own, so it cannot be drawn from an outgroup; it can only be held to one."""
    if outgroup:
        notes.append("The outgroup roots the time tree: all other taxa are constrained to be a clade.")
    return {"ingroup": frozenset(range(taxa)) - set(outgroup)} if outgroup else {}


def _oldest_origin(config: Config) -> float:
    return to_prior(config.priors[ORIGIN_AGE.name]).range[1] if ORIGIN_AGE.name in config.priors else math.inf


def _site_settings(config: Config, data: Alignment, sets: Sets, notes: list[str]) -> tuple[Sites, Sites]:
    """The excluded sites and the ordered characters."""
    with blame("exclude"):
        excluded = sets.parse_sites(" ".join(config.exclude or ()))
    with blame("ordered"):
        named = sets.parse_sites(" ".join(config.ordered or ()))
        ordered = data.morphological(named)
        if named.size and not ordered.size:
            raise InputError("only morphological characters can be ordered, and none of these is")
    if excluded.size:
        notes.append(f"Excluded {excluded.size:,} of {data.sites:,}: {describe_sites(excluded)}.")
    if ordered.size:
        notes.append(f"Ordered: {describe_sites(ordered)}.")
    return excluded, ordered


def _uncounted_sites(partitions: Sequence[Partition], all_sites: bool) -> list[str]:
    """Notes on what is left out of the average rate."""
    weights = list(zip(partitions, rate_weights(partitions, all_sites), strict=True))
    notes = []
    if unrated := [partition.name for partition, weight in weights if not weight]:
        notes.append(f"Given no rate of their own, as no site of theirs has data for two taxa: {listing(unrated)}.")
    if short := [f"{one.sites - weight:,} in {one.name}" for one, weight in weights if 0 < weight < one.sites]:
        notes.append(f"Sites with data for fewer than two taxa do not count in the average rate: {listing(short)}.")
    return notes


def _checksum(taxa: Sequence[str], partitions: Sequence[Partition]) -> str:
    """SHA-256 of the data as analysed, so it is the same in every file format."""
    digest = hashlib.sha256(json.dumps(taxa).encode())
    for index, partition in enumerate(partitions):
        for patterns in partition.patterns:
            digest.update(json.dumps([index, patterns.states, patterns.ordered, patterns.weights.size]).encode())
            digest.update(np.ascontiguousarray(patterns.masks, dtype="<u4").data)
            digest.update(np.ascontiguousarray(patterns.weights, dtype="<i8").data)
    return digest.hexdigest()
