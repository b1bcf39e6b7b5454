"""Compile the sampler, or load it, before any clock starts."""

import numpy as np

from phylomc.data.patterns import compress
from phylomc.likelihood.team import serve
from phylomc.mcmc.assemble import round_length
from phylomc.mcmc.history import FIRST_ADAPTATION
from phylomc.mcmc.problem import Problem
from phylomc.mcmc.sampler import Sampler
from phylomc.mcmc.soundness import require_sound
from phylomc.models.model import Component, Model
from phylomc.priors import Prior
from phylomc.priors.joint import JointPrior
from phylomc.tree.linked import unlink


def _smallest_sampler(arithmetic: str) -> Sampler:
    """The machine code depends only on the arithmetic, so three taxa and one site ready it all."""
    patterns = compress(np.ones((3, 1), np.uint32), np.arange(1), states=4)
    model = Model(np.full(4, 0.25), (), (Component(patterns, 0, exchange=np.zeros(6, np.int64), frequencies=0),))
    problem = Problem(model, JointPrior(Prior("exponential", (1.0,)), ()), arithmetic=arithmetic)
    return Sampler(problem, np.random.SeedSequence(0))


def warm_up_team(arithmetic: str) -> None:
    serve(_smallest_sampler(arithmetic).team, 1)


def warm_up(arithmetic: str) -> None:
    sampler = _smallest_sampler(arithmetic)
    sampler.advance(FIRST_ADAPTATION * round_length(3), 100)
    (chain,) = sampler.run.chains
    require_sound(chain, afresh=True)
    unlink(chain.state.tree)
