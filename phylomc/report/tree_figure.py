"""A summary tree as a figure and as text."""

from collections.abc import Collection, Sequence

import numpy as np

from phylomc.priors.dating import Dating
from phylomc.report.drawing import BLUE, GREY, LIGHT_BLUE, RED, Area, Dots, Drawing, Lines, Text, text_width
from phylomc.report.panel import Box, Panel, round_below
from phylomc.report.time_axis import shade_periods, time_axis
from phylomc.report.wording import support
from phylomc.summary.consensus import SummaryTree
from phylomc.summary.summary import Summary
from phylomc.tree.tree import Tree, children_of, depths

CERTAIN = 0.995  # in a large tree such a clade gets a dot, which leaves room for the numbers that matter
SMALL_TREE = 30  # taxa


def ladderized(tree: Tree, outgroup: Collection[int]) -> tuple[list[list[int]], list[int]]:
    """Each node's children with the outgroup first and then the smaller clades, and all the nodes in preorder."""
    taxa, first = tree.taxa, set(outgroup or [0])
    size = [int(node < taxa) for node in range(len(tree.parent))]
    ingroup = [node < taxa and node not in first for node in range(len(size))]
    for node, above in enumerate(tree.parent[:-1].tolist()):
        size[above] += size[node]
        ingroup[above] |= ingroup[node]
    children = [sorted(below, key=lambda node: (ingroup[node], size[node])) for below in children_of(tree.parent)]
    preorder, pending = [], [len(size) - 1]
    while pending:
        preorder.append(pending.pop())
        pending += reversed(children[preorder[-1]])
    return children, preorder


def consensus_figure(summary: Summary, dating: Dating | None = None) -> Drawing:
    tree, taxa = summary.consensus.tree, len(summary.taxa)
    row, size, span = (24, 13, 560) if taxa <= SMALL_TREE else (18, 12, 640) if taxa <= 100 else (16, 11, 760)
    left, top = 62, 20 if summary.convergence.converged else 44
    children, preorder = ladderized(tree, summary.outgroup)
    depth, y = depths(tree), np.zeros(len(preorder))
    if root_age := summary.consensus.root_age:  # leave room for its interval, within reason
        depth += np.clip(root_age.high - summary.consensus.ages[-1], 0.0, depth.max())
    y[[node for node in preorder if node < taxa]] = top + row * np.arange(taxa)
    for node in range(taxa, len(preorder)):
        y[node] = (y[children[node][0]] + y[children[node][-1]]) / 2
    deepest = depth.max() or 1.0
    x = left + depth * span / deepest

    width = max(x[tip] + text_width(name, size) for tip, name in enumerate(summary.taxa))
    bottom = top + row * taxa + 12
    legend_at = bottom + (52 if root_age else 24)
    drawing = Drawing("Consensus tree", max(width, left + span) + 20, legend_at + (28 if root_age else 14))
    if root_age:
        youngest = summary.consensus.ages.min()
        panel = Panel(drawing, Box(left, top - 10, span, bottom - top + 10), (-youngest - deepest, -youngest), (0, 1))
        _add_ages(panel, summary.consensus, y, dating, row / 3)
        drawing.add(Text(left, legend_at + 14, _age_legend(summary.consensus), 10, colour=GREY))
    if not summary.convergence.converged:
        drawing.add(Text(left, 18, "Not converged: do not rely on this tree", 13, colour=RED))
    elbows = [[(x[up], y[up]), (x[up], y[node]), (x[node], y[node])] for node, up in enumerate(tree.parent[:-1])]
    drawing.add(Lines(elbows, width=1.2 if taxa <= 100 else 0.9))
    for tip in (node for node in preorder if node < taxa):
        drawing.add(Text(x[tip] + 6, y[tip] + 0.35 * size, summary.taxa[tip], size, role="taxon"))

    dots, labels = [], []
    for node, branch in enumerate(summary.consensus.inner, taxa):
        if branch.probability >= CERTAIN and taxa > SMALL_TREE:
            dots.append((x[node], y[node]))
        else:
            label = "1.00" if branch.probability >= CERTAIN else support(branch)
            # On the side away from the parent's vertical line.
            baseline = y[node] + (size - 2 if y[node] > y[tree.parent[node]] else -3.5)
            labels.append(Text(x[node] - 3, baseline, label, size - 2.5, "end", BLUE, halo=True, role="support"))
    drawing.add(Dots(dots, BLUE, size / 4.6), *labels)
    certain = "a dot" if taxa > SMALL_TREE else "1.00"
    legend = f"Posterior probability ± Monte Carlo standard error; {certain} stands for {CERTAIN} or more"
    drawing.add(Text(left, legend_at, legend, 10, colour=GREY))
    if root_age:
        ancestors = [(x[tip], y[tip]) for tip in range(taxa) if summary.consensus.branches[tip].ancestor > 0.5]
        drawing.add(Dots(ancestors, RED, size / 4))
        return drawing

    bar = round_below(deepest / 4)
    end = left + bar * span / deepest
    drawing.add(Lines([[(left, bottom), (end, bottom)]], width=1.2))
    drawing.add(Text(end + 6, bottom + 3.5, f"{bar:g} substitutions per site", 10, colour=GREY))
    return drawing


def _add_ages(panel: Panel, estimate: SummaryTree, y: np.ndarray, dating: Dating | None, thickness: float) -> None:
    shade_periods(panel, dating)
    time_axis(panel, dating)
    for age, middle in zip([*(branch.age for branch in estimate.branches), estimate.root_age], y, strict=True):
        first, last = panel.place([-age.high, -age.low], 0)[:, 0] if age else (0, 0)
        if last - first > 0.5:
            above, below = middle - thickness / 2, middle + thickness / 2
            panel.drawing.add(Area([(first, above), (last, above), (last, below), (first, below)], LIGHT_BLUE))


def _age_legend(estimate: SummaryTree) -> str:
    has_ancestors = any(branch.ancestor > 0.5 for branch in estimate.branches)
    return "Bars are 95% HPD intervals of ages" + "; a red dot marks a probable ancestor" * has_ancestors


def text_tree(estimate: SummaryTree, taxa: Sequence[str], outgroup: Collection[int]) -> list[str]:
    """One line for each taxon, with clade probabilities as percentages. Lengths are not shown."""
    children, preorder = ladderized(estimate.tree, outgroup)
    margin = {preorder[0]: ""}  # what the lines under a node start with
    rows, line = [], ""
    for node in preorder[1:]:
        above = int(estimate.tree.parent[node])
        is_last = node == children[above][-1]
        line = (line or margin[above]) + ("\\" if is_last else "+")
        if node < len(taxa):
            rows.append((line, taxa[node]))
            line = ""
        else:
            line += f"{estimate.branches[node].probability * 100:->3.0f}-"
            margin[node] = margin[above] + (" " if is_last else "|") + "    "
    width = max(len(line) for line, _ in rows) + 2
    return [f"{line:-<{width}} {name}" for line, name in rows]
