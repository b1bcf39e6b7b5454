"""A MrBayes block's clock settings, with MrBayes's meaning."""

import math

import pytest

from phylomc.errors import InputError
from phylomc.priors import Prior
from tests.config.blocks import analysed, write_nexus

FOSSILS = "prset brlenspr=clock:fossilization nodeagepr=calibrated clockratepr=lognorm(-7,0.5); calibrate a=unif(2,3);"


def priors_of(analysis):
    return {each.kind: prior for each, prior in zip(analysis.model.parameters, analysis.prior.parameters, strict=True)}


def test_a_total_evidence_block_carries_over(tmp_path):
    block = f"""{FOSSILS} constraint pair = b c; prset topologypr=constraints(pair); calibrate pair=offsetexp(4,9);
        prset speciationpr=exp(20) sampleprob=0.01 samplestrat=diversity clockvarpr=igr igrvarpr=exp(37)
        treeagepr=offsetlognormal(10,12,1);"""
    analysis = analysed(write_nexus(tmp_path, block))
    dating, priors = analysis.prior.dating, priors_of(analysis)
    assert (dating.clock, dating.tree_prior, dating.is_diversified) == ("igr", "fossilized_birth_death", True)
    assert priors["diversification"] == Prior("exponential", (20,))
    assert priors["clock_variance"] == Prior("exponential", (37,))
    assert priors["clock_rate"] == Prior("lognormal", (-7, 0.5)) and "origin_age" not in priors
    ages = {each.prior.family: each.prior for each in dating.calibrations}
    assert (ages["exponential"].offset, ages["exponential"].constants) == (4, (0.2,))
    mu, sigma = ages["lognormal"].constants
    assert ages["lognormal"].offset + math.exp(mu + sigma**2 / 2) == pytest.approx(12)
    assert ages["uniform"].constants == (2, 3)


def test_calibrations_need_nodeagepr(tmp_path):
    analysis = analysed(write_nexus(tmp_path, "prset brlenspr=clock:uniform; calibrate a=fixed(1);"))
    assert not any(analysis.prior.dating.tip_ages) and "clock_rate" not in priors_of(analysis)


@pytest.mark.parametrize(("ploidy", "copies"), [("haploid", 1), ("diploid", 2)])
def test_a_population_size_counts_gene_copies(tmp_path, ploidy, copies):
    block = f"lset ploidy={ploidy}; prset brlenspr=clock:coalescence popsizepr=unif(1,5);"
    assert priors_of(analysed(write_nexus(tmp_path, block)))["population_size"].constants == (copies, 5 * copies)


@pytest.mark.parametrize(
    ("block", "named"),
    [
        (f"{FOSSILS} prset samplestrat=fossiltip;", "samplestrat=fossiltip"),
        ("prset brlenspr=clock:birthdeath sampleprob=0.5;", "sampleprob=0.5"),
        ("prset brlenspr=clock:coalescence growthpr=exp(1);", "growthpr=exp"),
    ],
)
def test_what_would_be_another_model_is_refused(tmp_path, block, named):
    with pytest.raises(InputError, match=f"cannot honour.*{named}"):
        analysed(write_nexus(tmp_path, block))
