"""Parameters, a tree and data drawn from a prior, by NumPy code that the sampler does not use."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.config import configure
from phylomc.data.alphabets import DataType
from phylomc.jobs.simulate import random_tree, sequences, simulate_sites
from phylomc.likelihood.pruning import log_likelihood
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.from_config import prepare
from phylomc.priors.branches import draw_lengths
from phylomc.priors.families import draw
from phylomc.priors.tree.draws import coalescent_tree
from phylomc.tree.tree import Tree, depths, reroot

TAXA = 6
SITES = 80
TIP_AGES = np.array([0.0, 0.0, 0.4, 1.0, 1.0, 2.5])
SAMPLES = range(5, 9)  # of the fossilised birth-death process; it is run again until it leaves so many
MOST_LINEAGES = 500  # past which it has as good as no chance to
SAMPLING_FRACTION = 0.7
Settings = Mapping[str, Any]


class Truth(NamedTuple):
    analysis: Analysis  # of its data
    values: NDArray[np.float64]
    tree: Tree  # as the sampler stores one
    log_likelihood: float


def _analysis(settings: Settings, masks: NDArray[np.uint32]) -> Analysis:
    rows = {f"t{tip}": row for tip, row in enumerate(sequences(masks, DataType.DNA))}
    return prepare(configure({**settings, "datatype": "dna"}), rows, check_memory=False)


def _drawn_values(blank: Analysis, known: Mapping[str, float], rng: np.random.Generator) -> NDArray[np.float64]:
    values = blank.model.values.copy()
    for parameter, prior in zip(blank.model.parameters, blank.prior.parameters, strict=True):
        values[parameter.slots] = known[parameter.kind] if parameter.kind in known else draw(prior, rng)
    return values


def _with_data(
    settings: Settings, blank: Analysis, values: NDArray[np.float64], tree: Tree, rng: np.random.Generator
) -> Truth:
    masks = [simulate_sites(part, values, tree, len(part.patterns.sites), rng) for part in blank.model.components]
    analysis = _analysis(settings, np.hstack(masks))
    return Truth(analysis, values, tree, log_likelihood(analysis.model, values, tree))


def _halved(settings: Settings, name: str, is_wrong: bool) -> Settings:
    """With that prior's rate halved, if the sampler is to be wrong."""
    prior = settings["priors"][name]
    return {**settings, "priors": settings["priors"] | {name: prior | {"rate": prior["rate"] / (1 + is_wrong)}}}


def unrooted(settings: Settings, is_wrong: bool, rng: np.random.Generator) -> Truth:
    blank = _analysis(settings, np.ones((TAXA, SITES), np.uint32))
    values = _drawn_values(blank, {}, rng)
    assert blank.prior.branch_lengths is not None
    tree = Tree(reroot(random_tree(TAXA, 1.0, rng), 0).parent, draw_lengths(blank.prior.branch_lengths, TAXA, rng))
    return _with_data(_halved(settings, "branch_lengths", is_wrong), blank, values, tree, rng)


def _gamma_draws(settings: Settings, rng: np.random.Generator) -> dict[str, float]:
    """Of the parameters that the settings give a gamma or a beta prior."""
    return {
        name: rng.gamma(prior["shape"], 1 / prior["rate"]) if "shape" in prior else rng.beta(prior["a"], prior["b"])
        for name, prior in settings["priors"].items()
        if prior["distribution"] != "fixed"
    }


def _dated(
    settings: Settings,
    known: dict[str, float],
    timed: Tree,
    ages: list[float],
    is_wrong: bool,
    rng: np.random.Generator,
) -> Truth:
    """Under a log-normal relaxed clock."""
    settings = {**settings, "dates": {f"t{tip}": -age for tip, age in enumerate(ages)}}
    blank, deviation = _analysis(settings, np.ones((timed.taxa, SITES), np.uint32)), known["clock_sd"]
    rates = known["clock_rate"] * rng.lognormal(-0.5 * deviation**2, deviation, len(timed.parent))
    tree = Tree(timed.parent, rates * timed.length)
    truth = _with_data(_halved(settings, "clock_rate", is_wrong), blank, _drawn_values(blank, known, rng), tree, rng)
    parent = np.concatenate([[len(timed.parent)], timed.parent[:-1] + 1, [-1]]).astype(np.int32)
    length = np.concatenate([[depths(timed).max()], timed.length[:-1], [0.0]])
    as_stored = length.astype(np.float32).astype(np.float64)  # so that a root at a fossil's age ties with the samples'
    return truth._replace(tree=Tree(parent, as_stored))


def coalescent(settings: Settings, is_wrong: bool, rng: np.random.Generator) -> Truth:
    known = _gamma_draws(settings, rng)
    timed = coalescent_tree(TIP_AGES, known["population_size"], 0.0, rng)
    return _dated(settings, known, timed, TIP_AGES.tolist(), is_wrong, rng)


class _Node(NamedTuple):
    age: float
    children: tuple["_Node", ...] = ()


def _grow(age: float, rates: NDArray[np.float64], budget: list[int], rng: np.random.Generator) -> _Node | None:
    """The sampled descendants of a lineage of that age. `rates` are those of birth, death and fossils."""
    age, budget[0] = age - rng.exponential(1 / rates.sum()), budget[0] - 1
    if age <= 0 or budget[0] < 0:
        return _Node(0.0) if rng.random() < SAMPLING_FRACTION else None
    event = rng.choice(["birth", "death", "fossil"], p=rates / rates.sum())
    if event == "death":
        return None
    one = _grow(age, rates, budget, rng)
    other = _Node(age) if event == "fossil" else _grow(age, rates, budget, rng)
    return _Node(age, (one, other)) if one and other else one or other


def _listed(node: _Node) -> list[_Node]:
    return [*(each for child in node.children for each in _listed(child)), node]


def _surviving_tree(known: Mapping[str, float], rng: np.random.Generator) -> list[_Node]:
    """Its nodes, given a sampled living descendant; or none, if it grew too large."""
    birth = known["diversification"] / (1 - known["turnover"])
    death, odds = birth * known["turnover"], known["fossil_fraction"] / (1 - known["fossil_fraction"])
    while True:
        budget = [MOST_LINEAGES]
        root = _grow(known["origin_age"], np.array([birth, death, death * odds]), budget, rng)
        if budget[0] < 0:
            return []
        if root and math.isclose(min(node.age for node in _listed(root)), 0.0):
            return _listed(root)


def fossils(settings: Settings, is_wrong: bool, rng: np.random.Generator) -> Truth:
    """The process itself, run forward. Choosing replicates by their tips, which are data, biases no posterior."""
    tips: list[_Node] = []
    while len(tips) not in SAMPLES or not any(tip.age for tip in tips):
        known = _gamma_draws(settings, rng)
        nodes = _surviving_tree(known, rng)
        tips = [node for node in nodes if not node.children]
    ordered = [tips[index] for index in rng.permutation(len(tips))] + [node for node in nodes if node.children]
    above = {id(child): number for number, node in enumerate(ordered) for child in node.children}
    parent = np.array([above.get(id(node), -1) for node in ordered], np.int32)
    age = np.array([node.age for node in ordered])
    return _dated(settings, known, Tree(parent, age[parent] - age), age[: len(tips)].tolist(), is_wrong, rng)
