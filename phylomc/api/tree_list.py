"""Sampled trees as a DendroPy list. Its nodes take 600 bytes each, so a long list makes its trees as they are read."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, overload
from weakref import WeakValueDictionary

import dendropy

from phylomc.api.trees import to_dendropy
from phylomc.tree.tree import Tree

MOST_HELD_NODES = 1_000_000


def tree_list(trees: Sequence[Tree], taxa: dendropy.TaxonNamespace) -> dendropy.TreeList:
    """An ordinary list if it is small enough, and else one that can only be read."""
    made = dendropy.TreeList(taxon_namespace=taxa)
    on_demand = _TreesOnDemand(trees, taxa)
    with _collector_paused():
        made._trees = list(on_demand) if sum(len(tree.parent) for tree in trees) <= MOST_HELD_NODES else on_demand
    return made


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Searching new nodes for garbage, again and again, takes three times as long as making them."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _TreesOnDemand(Sequence[dendropy.Tree]):
    """Stands in for the list inside a `TreeList`. A tree stays the same object for as long as anything holds it."""

    def __init__(self, trees: Sequence[Tree], taxa: dendropy.TaxonNamespace) -> None:
        self._trees, self._taxa = trees, taxa
        self._in_use: WeakValueDictionary[int, dendropy.Tree] = WeakValueDictionary()

    def __len__(self) -> int:
        return len(self._trees)

    @overload
    def __getitem__(self, index: int) -> dendropy.Tree: ...
    @overload
    def __getitem__(self, index: slice) -> list[dendropy.Tree]: ...
    def __getitem__(self, index: int | slice) -> dendropy.Tree | list[dendropy.Tree]:
        numbers = range(len(self))[index]
        return [*map(self._tree, numbers)] if isinstance(numbers, range) else self._tree(numbers)

    def _tree(self, number: int) -> dendropy.Tree:
        if (tree := self._in_use.get(number)) is None:
            with _collector_paused():
                tree = self._in_use[number] = to_dendropy(self._trees[number], self._taxa)
        return tree

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("so many trees can only be read; to change the list, take a slice of it or trees(count)")

    append = insert = pop = remove = reverse = sort = __setitem__ = __delitem__ = _refuse
