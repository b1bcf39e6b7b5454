"""The samples of one run, as summaries take them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

ByNode = Mapping[str, NDArray[Any]]  # fields [sample, node], by their names in `mcmc.schema`
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class RunSamples:
    """Evenly spaced samples, burn-in included. Row i of `parent` and `length` is a binary `Tree`.

    Every other field that the schema gives a node arrives in `annotations`, and nothing on the way names it.
    """

    generations: Integers
    columns: dict[str, NDArray[np.float64]]  # the .p file's columns after Gen: LnL, LnPr, TL, kappa, ...
    parent: NDArray[np.int32]  # [sample, node]; the base is the node next to tip 0
    length: NDArray[np.float32]  # [sample, node]
    logged: Integers | None = None  # the columns' generations, if another program's log has its own spacing
    annotations: ByNode = field(default_factory=dict)
    is_rooted: bool = False  # then they are time trees, as `tree.hung` has them

    @classmethod
    def of(
        cls,
        generations: Integers,
        columns: dict[str, NDArray[np.float64]],
        by_node: ByNode,
        logged: Integers | None = None,
        is_rooted: bool = False,
    ) -> Self:
        others = dict(by_node)
        return cls(generations, columns, others.pop("parent"), others.pop("length"), logged, others, is_rooted)

    @property
    def by_node(self) -> ByNode:
        return {"parent": self.parent, "length": self.length, **self.annotations}

    @property
    def column_generations(self) -> Integers:
        return self.generations if self.logged is None else self.logged

    def take(self, trees: slice | Integers, rows: slice | Integers) -> Self:
        """These of the trees, and these rows of the columns. A slice makes no copy."""
        columns = {name: values[rows] for name, values in self.columns.items()}
        by_node = {name: values[trees] for name, values in self.by_node.items()}
        return self.of(self.generations[trees], columns, by_node, self.column_generations[rows], self.is_rooted)
