"""How many runs an analysis gets when the config leaves that open."""

from dataclasses import replace

from phylomc.config import McmcConfig, configure
from phylomc.execution.resources import memory_available
from phylomc.likelihood.layout import useful_threads
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.preflight import memory_needed

MOST_RUNS = 16  # each must burn in and search for peaks by itself, so more would hardly shorten the wait
MEMORY_SHARE = 0.5  # of what is available, for the sake of further runs


def leaves_runs_open(mcmc: McmcConfig) -> bool:
    return "runs" not in mcmc.model_fields_set


def with_runs(analysis: Analysis, runs: int) -> Analysis:
    return replace(analysis, config=configure(analysis.config, runs=runs))


def runs_for(analysis: Analysis, cores: int) -> int:
    """Cores that no run can use itself go to further runs, which share the work of reaching the precision.

    That shortens no run of a fixed length; and whoever gives a seed expects the same result on any machine.
    """
    mcmc, model = analysis.config.mcmc, analysis.model
    if not leaves_runs_open(mcmc) or mcmc.generations != "auto" or mcmc.seed is not None:
        return mcmc.runs
    cores_each = mcmc.chains if mcmc.chains > 1 else useful_threads(model)
    room = MEMORY_SHARE * memory_available()
    for runs in range(min(cores // cores_each, MOST_RUNS), mcmc.runs, -1):
        if memory_needed(model, len(analysis.taxa), mcmc.model_copy(update={"runs": runs})) <= room:
            return runs
    return mcmc.runs
