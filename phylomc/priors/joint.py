"""The prior on everything that a chain samples."""

from dataclasses import dataclass

from phylomc.priors import Prior
from phylomc.priors.dating import Dating


@dataclass(frozen=True)
class JointPrior:
    """The topology is uniform over the trees that have every clade in `constraints`, unless there is a `dating`."""

    branch_lengths: Prior | None  # None keeps the start tree's lengths, or is for a time tree
    parameters: tuple[Prior, ...]  # beside `Model.parameters`
    constraints: tuple[frozenset[int], ...] = ()  # non-trivial, distinct and compatible splits, by either side
    fixed_topology: bool = False
    dating: Dating | None = None  # for a time tree, whose clades are in `constraints` too, as splits
