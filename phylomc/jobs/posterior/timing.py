"""How long a run would take, from a moment's sampling on this machine."""

import math
import time
from dataclasses import dataclass

from phylomc.execution.progress import Progress, clock_time
from phylomc.execution.resources import usable_cores
from phylomc.execution.runs import start_sampler
from phylomc.jobs.posterior.stopping import StoppingRule
from phylomc.mcmc.sampler import Sampler
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.sampling_problem import make_ready, sampling_problem

MEASURED_SECONDS = 1.0
FIRST_GENERATIONS = 16


@dataclass(frozen=True)
class Timing:
    """What a moment's sampling suggests. It leaves out the search for other peaks, and the report.

    Attributes:
        generations_per_second: Of all the runs together, on the cores that they would have.
        generations: The number that is asked for; or with `generations: auto`, the fewest at which a run can stop.
        seconds: What the start and so many generations would take.
    """

    generations_per_second: float
    generations: int
    seconds: float


def measure_timing(analysis: Analysis, progress: Progress) -> Timing:
    mcmc = analysis.config.mcmc
    rule = StoppingRule(mcmc, len(analysis.taxa))
    problem = make_ready(sampling_problem(analysis), mcmc.arithmetic, progress)
    began = time.perf_counter()
    sampler = start_sampler(problem, mcmc.seed or 0, 0, None)
    sampler.scout = None  # it does most of the work at first, and a small share of it later
    sampler.advance(0, rule.first_spacing)
    start_seconds = time.perf_counter() - began
    turns = math.ceil(mcmc.runs / usable_cores(mcmc.cores))
    speed = _speed(sampler, rule.first_spacing) / turns
    generations = int(min(rule.last_generation, rule.first_check) if rule.stops_by_itself else rule.last_generation)
    return Timing(speed, generations, turns * start_seconds + generations / speed)


def _speed(sampler: Sampler, spacing: int) -> float:
    """Generations a second, in the last of some blocks that double in length."""
    block, deadline = FIRST_GENERATIONS, time.perf_counter() + MEASURED_SECONDS
    while True:
        began = time.perf_counter()
        sampler.advance(sampler.generation + block, spacing)
        now = time.perf_counter()
        if now + (now - began) >= deadline:
            return block / (now - began)
        block *= 2


def describe_timing(analysis: Analysis, timing: Timing) -> str:
    mcmc = analysis.config.mcmc
    text = (
        f"Time: about {clock_time(max(timing.seconds, 1))} for {timing.generations:,} generations, by a moment's "
        "sampling here. The search for other peaks and the report come on top, and can double that."
    )
    if mcmc.generations == "auto":
        text += (
            " The run cannot stop sooner. It may need many times as long to converge, which only the run itself can "
            "tell."
        )
    if mcmc.max_seconds and mcmc.max_seconds < timing.seconds:
        text += f" max_seconds stops it after {clock_time(mcmc.max_seconds)}."
    return text
