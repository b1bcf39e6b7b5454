"""The messages that reach the two ends of the focus, for loops that do more with them than join them."""

from phylomc.compiled import kernel
from phylomc.likelihood.cache import Cache
from phylomc.likelihood.focus import fork_at, plan_messages, take_step
from phylomc.likelihood.kernels import Fork
from phylomc.likelihood.slots import settle
from phylomc.tree.linked import LinkedTree


@kernel
def turn_to_focus(cache: Cache, tree: LinkedTree) -> None:
    """Accept the edits in the journal. Then call `ends` for each range of blocks, before anything else."""
    plan_messages(cache, tree)
    settle(cache.slots, True)


@kernel
def ends(cache: Cache, tree: LinkedTree, first: int, count: int) -> tuple[Fork, Fork]:
    """So many blocks of the forks behind the focus and across it."""
    for step in range(cache.plan.steps):
        take_step(cache, tree, step, first, count)
    return fork_at(cache, tree, tree.focus, first), fork_at(cache, tree, tree.across[tree.focus], first)
