"""What parsimony and the look-up keep between moves, and where the effort goes."""

import copy
import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from phylomc.approximations.clade_table import INSIDE, JUMPS, OUTSIDE, find_clade, tabulate
from phylomc.approximations.effort import LEAST_EFFORT, learn_effort
from phylomc.approximations.lookup import look_up, new_lookup
from phylomc.compiled import entry
from phylomc.tree.edits import graft, prune
from phylomc.tree.linked import children, is_tip, link, unlink
from phylomc.tree.newick import parse_newick
from phylomc.tree.parsimony import own_cost, score_grafts
from phylomc.tree.splits import tip_keys
from tests.sampler.harness import new_sampler, problem_of
from tests.small_cases import simulated

CASES = given(st.integers(5, 30), st.integers(2000, 6000))


def state_after(taxa, generations):
    sampler = new_sampler(problem_of(simulated("JC69", taxa, 40, 0.1)[0], "JC69", power=0.3))
    sampler.advance(generations, generations)
    return sampler.run.chains[0].state, sampler.problem.characters


@entry
def scores(parsimony, tree, stem, limit):
    own_cost(parsimony, tree, stem, tree.across[stem])
    return score_grafts(parsimony, tree, stem, tree.across[stem], limit)


def fitch(tree, characters, half):
    if is_tip(tree, half):
        return characters[half], 0
    (one, one_changes), (other, other_changes) = (fitch(tree, characters, child) for child in children(tree, half))
    return np.where(one & other, one & other, one | other), one_changes + other_changes + np.sum(one & other == 0)


def changes(tree, characters):
    sets, below = fitch(tree, characters, tree.across[0])
    return below + np.sum(sets & characters[0] == 0)


@settings(max_examples=8)
@CASES
def test_the_cost_of_each_graft_is_that_of_the_whole_tree(taxa, generations):
    state, characters = state_after(taxa, generations)
    parsimony, stem = state.parsimony, taxa + generations % (3 * taxa - 6)
    count = scores(parsimony, state.tree, stem, math.inf)
    costs, before = parsimony.cost[:count].copy(), changes(state.tree, characters)
    for target, cost in zip(parsimony.target[1:count], costs[1:], strict=True):
        moved = copy.deepcopy(state.tree)
        prune(moved, stem)
        graft(moved, stem, target, 1.0, 1.0)
        assert changes(moved, characters) - before == cost - costs[0]
    near = scores(parsimony, state.tree, stem, float(costs[0] + 1))
    assert near <= np.sum(costs <= costs[0] + 1)
    assert parsimony.cost[:near].max() <= costs[0] + 1


@settings(max_examples=8)
@CASES
def test_the_look_up_that_follows_edits_equals_a_fresh_one(taxa, generations):
    state, _ = state_after(taxa, generations)
    kept, fresh = state.lookup, new_lookup(state.tree, state.adaptation.clades)
    for found in (kept, fresh):
        look_up(found, state.tree, state.adaptation.clades)
    halves = [*range(1, taxa), *fresh.orientation.facing[taxa:]]
    np.testing.assert_array_equal(kept.clade, fresh.clade)
    for field in ("key", "subsplit", "context"):
        np.testing.assert_array_equal(getattr(kept, field)[halves], getattr(fresh, field)[halves])


def test_the_effort_goes_to_the_clade_that_mixes_slowly():
    names, rng = list("oabcdefgh"), np.random.default_rng(0)
    slow, fast = np.repeat(rng.integers(2, size=16), 32), rng.integers(2, size=512)
    shapes = ("(({},{}),{})", "({},({},{}))")
    texts = [
        f"(o,(g,h),({shapes[i].format(*'abc')},{shapes[j].format(*'def')}));" for i, j in zip(slow, fast, strict=True)
    ]
    parent = np.array([unlink(link(parse_newick(text, names))).parent for text in texts])
    table = tabulate(parent, np.ones(parent.shape, np.float32), 1.0)
    assert learn_effort(table, parent) > 1.0

    def effort(taxa):
        return table.effort[find_clade(table, np.bitwise_xor.reduce(tip_keys(9)[[*map(names.index, taxa)]]))]

    assert effort("abc")[INSIDE] > 4 * effort("def")[INSIDE]
    assert effort("a")[OUTSIDE] > 4 * effort("d")[OUTSIDE]
    assert effort("gh")[[INSIDE, OUTSIDE]].tolist() == [LEAST_EFFORT] * 2
    assert effort("abcdef")[JUMPS] > 1.0, "a settled place is tried for the sake of what a scout may have found"
