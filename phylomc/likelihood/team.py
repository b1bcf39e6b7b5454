"""Threads that share one evaluation, a cache at a time.

An evaluation may take only microseconds, so the helpers wait in compiled code. Each thread starts at its own part of
the caches, which keeps them in that core's memory, and then takes any that are left. So a helper that is late, or
absent, holds nothing up. What a cache computes does not depend on the thread.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np

from phylomc.compiled import Floats, Ints, Struct, entry, kernel
from phylomc.compiled.atomics import give_way, increment, increment_to, read
from phylomc.likelihood.cache import Cache, follow_model
from phylomc.likelihood.focus import evaluate_at_focus
from phylomc.likelihood.middle import evaluate_at_middle
from phylomc.likelihood.rooting import Rooting
from phylomc.tree.linked import LinkedTree, is_all_edited, unjoined

LINE = 16  # counters are this far apart, so that cores do not fight over a line of memory
POSTED, DONE, IS_OPEN, CLAIMS = (LINE * index for index in range(4))
EAGER_READS = 2000  # of a counter, before a waiting thread gives way between reads


class Team(Struct):
    """It may serve several likelihoods of the same data in turn."""

    threads: int = 1
    counters: Ints  # the jobs posted, the caches done in all of them, and from CLAIMS on each cache's last job
    cache_count: int

    caches: tuple[Cache, ...]  # with the rest, of the job in hand
    rooting: Rooting
    tree: LinkedTree
    other_trees: tuple[LinkedTree, ...]
    values: Floats
    values_edited: bool = False
    afresh: bool = False


def new_team(caches: tuple[Cache, ...], rooting: Rooting, taxa: int) -> Team:
    counters, tree = np.zeros(CLAIMS + LINE * len(caches), np.int64), unjoined(taxa)
    return Team(
        counters=counters,
        cache_count=len(caches),
        caches=caches,
        rooting=rooting,
        tree=tree,
        other_trees=(tree,),
        values=np.zeros(0),
    )


@kernel
def tree_of(team: Team, cache: Cache) -> LinkedTree:
    return team.other_trees[cache.lengths] if cache.lengths else team.tree


@kernel
def _evaluate(team: Team, cache: Cache) -> None:
    if cache.part.is_held:
        cache.is_from_middle = cache.is_evaluated = False
        return
    tree = tree_of(team, cache)
    has_new_model = team.values_edited and follow_model(cache, team.values)
    cache.is_from_middle = has_new_model or team.afresh or is_all_edited(tree)
    cache.is_evaluated = cache.is_from_middle or tree.edits > 0
    if cache.is_from_middle:
        cache.result = evaluate_at_middle(cache, tree, team.rooting)
    elif cache.is_evaluated:
        cache.result = evaluate_at_focus(cache, tree)


@kernel
def _take_part(team: Team, job: int, thread: int) -> None:
    """Until it has a claim, the job may be over, and its fields another's."""
    counters, count = team.counters, team.cache_count
    for step in range(count):
        index = (thread * count // team.threads + step) % count
        claim = CLAIMS + LINE * index
        if read(counters, claim) < job and increment_to(counters, claim, job):
            _evaluate(team, team.caches[index])
            increment(counters, DONE)


@kernel
def evaluate_caches(team: Team) -> None:
    """Those of the job in hand."""
    if team.threads == 1:
        for cache in team.caches:
            _evaluate(team, cache)
        return
    job, reads = increment(team.counters, POSTED) + 1, 0
    _take_part(team, job, 0)
    while read(team.counters, DONE) < job * team.cache_count and read(team.counters, IS_OPEN):
        reads += 1
        if reads > EAGER_READS:
            give_way()


@entry
def serve(team: Team, thread: int) -> None:
    counters, last, reads = team.counters, 0, 0
    while read(counters, IS_OPEN):
        job, reads = read(counters, POSTED), reads + 1
        if job != last:
            _take_part(team, job, thread)
            last, reads = job, 0
        elif reads > EAGER_READS:
            give_way()


@contextmanager
def at_work(team: Team, threads: int) -> Iterator[None]:
    """Within the block, evaluations are shared by so many threads, the caller's among them."""
    with ThreadPoolExecutor(threads) as pool:
        team.threads, team.counters[IS_OPEN] = threads, True
        try:
            helpers = [pool.submit(serve, team, thread) for thread in range(1, threads)]
            for helper in helpers:  # one that fails must not be waited for
                helper.add_done_callback(lambda _: team.counters.put(IS_OPEN, False))
            yield
        finally:
            team.threads, team.counters[IS_OPEN] = 1, False
    for helper in helpers:
        helper.result()
