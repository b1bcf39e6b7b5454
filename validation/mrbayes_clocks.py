"""At the states that MrBayes samples, is our log prior on a time tree its LnPr, up to a constant?

    python -m validation.mrbayes_clocks

Both programs read the same block. MrBayes must be on the PATH as `mb`.
"""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from phylomc.mcmc.sampler import Sampler
from phylomc.prepare.analysis import Analysis
from phylomc.prepare.sampling_problem import sampling_problem
from phylomc.store.reader import read_run
from phylomc.store.samples import RunSamples
from phylomc.tree.hung import node_ages, rooted_tree
from phylomc.tree.timed import new_time_tree
from validation.common import Finding, conclude, new_parser, scratch_analysis

TAXA = 8
TOLERANCE = 2e-3  # we read trees in single precision
FOSSILS = "calibrate t6=fixed(1) t7=unif(2,3) t8=fixed(0.5); prset nodeagepr=calibrated;"
PROCESS = f"{FOSSILS} prset brlenspr=clock:fossilization speciationpr=exp(3) fossilizationpr=beta(2,3) sampleprob=0.25;"
BLOCKS = {
    "fossils, random sampling": PROCESS,
    "fossils, diversified sampling": f"{PROCESS} prset samplestrat=diversity;",
    "fossils, a calibrated clade": (
        f"{PROCESS} constraint pair = t1 t2; prset topologypr=constraints(pair); calibrate pair=offsetexp(1,2);"
    ),
    "birth-death": "prset brlenspr=clock:birthdeath speciationpr=exp(3);",
    "uniform": f"{FOSSILS} prset brlenspr=clock:uniform;",
    "coalescent": "prset brlenspr=clock:coalescence popsizepr=gamma(4,2);",
}
COLUMNS = {
    "diversification": "net_speciation",
    "turnover": "relative_extinction",
    "fossil_fraction": "relative_fossilization",
    "population_size": "popsize",
}
GENE_COPIES = {"population_size": 2}


def run_mrbayes(folder: Path, block: str) -> Path:
    rows = "".join(f"t{tip + 1} AC\n" for tip in range(TAXA))
    model = "prset statefreqpr=fixed(equal) treeagepr=offsetgamma(3,5,1) clockratepr=fixed(0.5);"
    text = f"#NEXUS\nbegin data; dimensions ntax={TAXA} nchar=2; format datatype=dna; matrix\n{rows};end;\n"
    text += f"begin mrbayes;\n{model}\n{block}\nend;\n"
    run = "set seed=1 swapseed=1 precision=15; mcmc data=no nruns=1 nchains=1 ngen=20000 samplefreq=200;"
    (folder / "ours.nex").write_text(text, encoding="utf-8")
    (folder / "a.nex").write_text(f"{text}begin mrbayes;\nset autoclose=yes;\n{run}\nend;\n", encoding="utf-8")
    subprocess.run(["mb", "a.nex"], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    return folder / "ours.nex"


def our_log_priors(analysis: Analysis, run: RunSamples) -> Iterator[float]:
    sampler, dating = (
        Sampler(sampling_problem(analysis).varied(power=0.0), np.random.SeedSequence(0)),
        analysis.prior.dating,
    )
    assert dating is not None
    state = sampler.run.chains[0].state
    is_sampled = state.timed.prior.calibrations.of_tip >= 0
    for row, age in enumerate(node_ages(run.parent, run.length)[:, 1:].astype(np.float64)):
        tree = rooted_tree(run.parent[row], run.length[row])
        age[:TAXA] = np.where(is_sampled, age[:TAXA], dating.tip_ages)
        ancestors = np.flatnonzero(tree.length[:TAXA] == 0)
        age[tree.parent[ancestors]] = age[ancestors]
        theirs, ours = new_time_tree(tree.parent, age, 0), state.timed.tree
        ours.parent[:], ours.child[:], ours.age[:] = theirs.parent, theirs.child, theirs.age
        for each in analysis.model.parameters:
            state.values[each.start] = run.columns[COLUMNS[each.kind]][row] * GENE_COPIES.get(each.kind, 1)
        sampler.run.is_started = False
        yield float(sampler.advance(0, 1)["log_prior"][0])


def findings() -> Iterator[Finding]:
    for name, block in BLOCKS.items():
        with tempfile.TemporaryDirectory() as scratch, scratch_analysis(run_mrbayes(Path(scratch), block)) as analysis:
            _, run = read_run(Path(scratch) / "a.nex.t", analysis.taxa)
            gap = (np.fromiter(our_log_priors(analysis, run), float) - run.columns["LnPr"])[1:]
        spread = np.ptp(run.columns["LnPr"][1:])
        yield f"{name}: LnPr ranges over {spread:.0f}, and the gap over {np.ptp(gap):.1e}", np.ptp(gap) <= TOLERANCE


def main() -> None:
    new_parser(__doc__).parse_args()
    conclude(findings())


if __name__ == "__main__":
    main()
