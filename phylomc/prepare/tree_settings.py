"""Constraints, a fixed topology and a start tree, checked against each other."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phylomc.config import Config
from phylomc.data.text import blame, read_text
from phylomc.errors import InputError
from phylomc.tree.newick import MOST_CHARACTERS, parse_named_tree
from phylomc.tree.tree import Tree, children_of, from_parents, node_count, reroot, tip_spans


class _Clade(NamedTuple):
    taxa: NDArray[np.int64]  # the side of a split that lacks taxon 0
    label: str
    length: float = math.nan


def tree_settings(
    config: Config, taxa: Sequence[str], constraints: Mapping[str, frozenset[int]], notes: list[str]
) -> tuple[Tree | None, tuple[frozenset[int], ...]]:
    """The binary tree to start from, if the user gave one, and the distinct constraints that say something."""
    sides: dict[frozenset[int], str] = {}
    for name, members in constraints.items():
        if 1 < len(members) < len(taxa) - 1:
            sides.setdefault(frozenset(range(len(taxa))) - members if 0 in members else members, name)
        elif not config.is_timed:
            notes.append(f"The constraint '{name}' has no effect: every unrooted tree has that clade.")
    clades = [_Clade(np.array(sorted(side)), f"the constraint '{name}'") for side, name in sides.items()]
    _nest(clades, len(taxa))
    source = config.topology or config.start_tree
    if not source:
        return None, tuple(sides)

    has_fixed_lengths = config.priors.get("branch_lengths", {}).get("distribution") == "fixed"
    path, tree = _given_tree(config, source, taxa, has_fixed_lengths, keeps_root=False)
    tree = reroot(tree, 0)
    if config.topology and len(tree.parent) != node_count(len(taxa)):
        raise InputError(f"{path}: a fixed topology must be fully resolved; for a polytomy, use `constraints`")
    if has_fixed_lengths:
        if np.isnan(tree.length).any():
            raise InputError(f"{path}: fixed branch lengths need a length on every branch")
    else:
        tree.length[:-1][tree.length[:-1] == 0] = math.nan  # no multiplier could move a zero
    parent, length = _nest([*_clades_of(tree, f"the tree in {path}"), *clades], len(taxa))
    length[: len(taxa)] = tree.length[: len(taxa)].tolist()
    _resolve(parent, length)
    return from_parents(parent, length, len(taxa)), () if config.topology else tuple(sides)


def _given_tree(
    config: Config, source: Path | str, taxa: Sequence[str], needs_lengths: bool, keeps_root: bool
) -> tuple[Path | str, Tree]:
    """With what a message calls it."""
    path = source if isinstance(source, Path) else "topology" if config.topology else "start_tree"
    with blame(path):
        text = read_text(source, MOST_CHARACTERS) if isinstance(source, Path) else source
        return path, parse_named_tree(text, taxa, needs_lengths=needs_lengths, keeps_root=keeps_root)[0]


def given_root(config: Config, taxa: Sequence[str]) -> Tree | None:
    """The user's tree, if there is one and it is rooted."""
    if not (source := config.topology or config.start_tree):
        return None
    path, tree = _given_tree(config, source, taxa, needs_lengths=False, keeps_root=True)
    if len(children_of(tree.parent)[-1]) == 2:
        return tree
    if config.topology:
        raise InputError(f"{path}: the fixed topology of a time tree must be rooted, but its base has more branches")
    return None


def require_nested(clades: Sequence[tuple[str, frozenset[int]]], taxa: int) -> None:
    """Of a rooted tree, each with what a message calls it."""
    _nest([_Clade(np.array(sorted(members)), label) for label, members in clades], taxa)


def _clades_of(tree: Tree, label: str) -> list[_Clade]:
    """Each is a view of one array, so a ladder takes no more room than other trees."""
    (start, size), nodes = tip_spans(tree), len(tree.parent)
    order = np.argsort(start[: tree.taxa])
    inner = range(tree.taxa, nodes - 1)
    return [_Clade(order[start[node] : start[node] + size[node]], label, tree.length[node]) for node in inner]


def _nest(clades: Sequence[_Clade], taxa: int) -> tuple[list[int], list[float]]:
    """The parents and lengths of the tree that has just these clades. Node `taxa` is its base."""
    placed = [_Clade(np.arange(taxa), "")]
    inner_parent = [-1]
    holder = np.zeros(taxa, dtype=np.int64)  # the smallest placed clade of each taxon
    for clade in sorted(clades, key=lambda clade: -clade.taxa.size):
        holders = holder[clade.taxa]
        smallest = int(holders.max())
        if holders.min() != smallest:
            raise InputError(f"{placed[smallest].label} and {clade.label} conflict: no tree has the clades of both")
        if clade.taxa.size < placed[smallest].taxa.size:
            holder[clade.taxa] = len(placed)
            placed.append(clade)
            inner_parent.append(taxa + smallest)
    lengths = [math.nan] * taxa + [0.0] + [clade.length for clade in placed[1:]]
    return (taxa + holder).tolist() + inner_parent, lengths


def _resolve(parent: list[int], length: list[float]) -> None:
    """Pair off the children of each polytomy under new nodes."""
    for node, children in enumerate(map(deque, children_of(parent))):
        while len(children) > (3 if parent[node] < 0 else 2):
            parent[children.popleft()] = parent[children.popleft()] = len(parent)
            children.append(len(parent))
            parent.append(node)
            length.append(math.nan)
