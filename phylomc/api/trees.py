"""Trees to and from DendroPy."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from phylomc.data.text import user_path
from phylomc.errors import InputError
from phylomc.tree.newick import parse_named_tree, read_named_tree
from phylomc.tree.tree import Tree

if TYPE_CHECKING:
    import dendropy

TreeLike: TypeAlias = "str | os.PathLike[str] | dendropy.Tree"


def given_tree(
    tree: TreeLike, taxa: Sequence[str] | None = None, keeps_root: bool = False
) -> tuple[Tree, tuple[str, ...]]:
    """From a file, Newick text (which ends in a semicolon) or a DendroPy tree. Also the names of its tips."""
    if hasattr(tree, "seed_node"):
        tree = tree.as_string(schema="newick", suppress_rooting=True, preserve_spaces=True)  # type: ignore[union-attr]
    if isinstance(tree, str) and tree.rstrip().endswith(";"):
        return parse_named_tree(tree, taxa, keeps_root=keeps_root)
    if isinstance(tree, str | os.PathLike):
        return read_named_tree(user_path(tree), taxa, keeps_root)
    raise InputError(f"a tree must be a file, Newick text or a DendroPy Tree, not a {type(tree).__name__}")


def taxon_namespace(taxa: Sequence[str]) -> "dendropy.TaxonNamespace":
    import dendropy

    return dendropy.TaxonNamespace([dendropy.Taxon(name) for name in taxa], is_case_sensitive=True)


def dendropy_nodes(tree: Tree, taxa: "dendropy.TaxonNamespace") -> tuple["dendropy.Tree", list["dendropy.Node"]]:
    """The tree, which is rooted if its base has two children, and its nodes by number."""
    import dendropy

    tips = tree.taxa
    nodes = [dendropy.Node(taxon=taxa[number] if number < tips else None) for number in range(len(tree.parent))]
    for node, above, length in zip(nodes[:-1], tree.parent.tolist(), tree.length.tolist(), strict=False):
        nodes[above].add_child(node)
        node.edge.length = length
    return dendropy.Tree(seed_node=nodes[-1], taxon_namespace=taxa, is_rooted=len(nodes[-1].child_nodes()) == 2), nodes


def to_dendropy(tree: Tree, taxa: "dendropy.TaxonNamespace") -> "dendropy.Tree":
    return dendropy_nodes(tree, taxa)[0]
