import gc
import json
import weakref
from html.parser import HTMLParser

import arviz_stats
import dendropy
import numpy as np
import psutil
import pytest
from dendropy.calculate.treecompare import symmetric_difference, weighted_robinson_foulds_distance

import phylomc
from phylomc import InputError
from phylomc.api import tree_list
from tests.summary.invented import HOSTILE


@pytest.fixture(scope="module")
def result(sequences, tmp_path_factory):
    folder = tmp_path_factory.mktemp("api") / "<i>run"
    return phylomc.run(sequences, model="K80", generations=20_000, sample_every=20, seed=1, output=folder, quiet=True)


def read_trees(result, name, schema):
    namespace = result.taxon_namespace
    options = {"preserve_underscores": True, "case_sensitive_taxon_labels": True, "rooting": "force-unrooted"}
    return dendropy.TreeList.get(path=result.folder / name, schema=schema, taxon_namespace=namespace, **options)


def test_trees_are_those_of_the_files_after_burnin(result):
    written = [*read_trees(result, "run1.t", "nexus")[250:], *read_trees(result, "run2.t", "nexus")[250:]]
    trees = result.trees()
    assert len(trees) == len(written) == 1502
    assert [taxon.label for taxon in trees.taxon_namespace] == list(HOSTILE)
    for ours, theirs in zip(trees[::50], written[::50], strict=True):
        assert weighted_robinson_foulds_distance(ours, theirs) < 1e-4
    assert [symmetric_difference(*pair) for pair in zip(result.trees(2), written[::751], strict=True)] == [0, 0]


def test_a_long_list_of_trees_reads_the_same_and_holds_none(result, monkeypatch):
    held = result.trees(40)
    monkeypatch.setattr(tree_list, "MOST_HELD_NODES", 100)
    trees = result.trees(40)
    assert isinstance(trees, dendropy.TreeList) and trees.as_string("nexus") == held.as_string("nexus")
    assert trees[-3::2].as_string("newick") == held[-3::2].as_string("newick")
    assert symmetric_difference(trees.consensus(), held.consensus()) == 0
    assert trees[5] is trees[5 - 40]
    seen = list(map(weakref.ref, trees))
    gc.collect()
    assert len(seen) == 40 and not any(tree() for tree in seen) and gc.isenabled()
    with pytest.raises(TypeError, match="can only be read"):
        trees.append(held[0])


@pytest.mark.parametrize("name", ["consensus", "all_compatible", "most_probable", "ccd"])
def test_summary_trees_are_those_of_the_files(result, name):
    tree = getattr(result, name)
    assert weighted_robinson_foulds_distance(tree, read_trees(result, f"{name}.nwk", "newick")[0]) < 1e-4
    inner = tree.internal_nodes(exclude_seed_node=True)
    assert inner
    for node in inner:
        support = result.support(leaf.taxon for leaf in node.leaf_iter())
        assert (node.annotations.get_value("probability"), node.annotations.get_value("mcse")) == support
        assert float(node.label) == pytest.approx(support.probability, abs=0.001)


def test_probability_of_every_pair_and_its_complement_is_dendropys(result):
    trees, everyone = result.trees(), set(HOSTILE)
    counted, seen = trees.split_distribution(), set()
    for first in HOSTILE:
        assert result.probability([first]) == result.probability(everyone - {first}) == 1
        for pair in ({first, second} for second in everyone - {first}):
            side = everyone - pair if HOSTILE[0] in pair else pair
            expected = counted[trees.taxon_namespace.taxa_bitmask(labels=side)]
            assert result.probability(pair) == result.probability(everyone - pair) == pytest.approx(expected)
            assert 0 < result.support(pair).mcse <= 0.5
            seen.add(expected > 0)
    assert seen == {True, False}


@pytest.mark.parametrize(
    ("clade", "message"),
    [("<b>", "a list of taxa"), (["<b>", "=A2"], "did you mean '=A1'"), ([], "some of"), (HOSTILE, "not all")],
)
def test_a_bad_clade_is_named(result, clade, message):
    with pytest.raises(InputError, match=message):
        result.probability(clade)


def test_traces_are_the_p_files_after_burnin_and_arviz_reads_them(result):
    written = np.genfromtxt(result.folder / "run2.p", skip_header=1, names=True)
    assert result.traces["kappa"].shape == (2, 751)
    np.testing.assert_allclose(result.traces["kappa"][1], written["kappa"][250:], rtol=1e-5)
    ess = arviz_stats.ess(result.to_arviz(), var_names="kappa")["kappa"]
    assert float(ess) == pytest.approx(result.parameters["kappa"].ess, rel=0.05)


def test_load_gives_the_same_and_writes_nothing(result):
    def files():
        return {path: path.stat().st_mtime_ns for path in result.folder.rglob("*")}

    before, loaded = files(), phylomc.load(str(result.folder))
    written = json.loads((result.folder / "summary.json").read_text(encoding="utf-8"))
    assert files() == before
    assert (loaded.folder, loaded.taxa, loaded.seed, loaded.generations) == (result.folder, HOSTILE, 1, 20_000)
    assert loaded.converged is result.converged is written["converged"]
    assert result.verdict == written["verdict"]
    assert loaded.parameters["kappa"].mean == pytest.approx(result.parameters["kappa"].mean, rel=1e-5)
    assert all(loaded.probability(split["taxa"]) == split["probability"] for split in written["splits"])
    assert phylomc.summarize(result.folder, burnin=0.5).traces["TL"].shape == (2, 501)


@pytest.mark.parametrize("folder", ["absent", "."])
def test_load_refuses_a_folder_without_a_run(folder):
    with pytest.raises(InputError, match="no such file|no .t or .trees files"):
        phylomc.load(folder)


def test_the_notebook_view_leads_with_the_verdict_and_keeps_names_as_text(result):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed(result._repr_html_())
    texts = [text for text in texts if text.strip()]
    assert texts[0] == result.verdict
    assert {*HOSTILE, str(result.folder), "kappa"} <= set(texts)
    assert not tags & {"b", "i", "img", "script"}


def test_a_result_keeps_no_file_of_its_folder_mapped_or_open(sequences):
    result = phylomc.run(sequences, model="JC", generations=300, seed=1)
    process = psutil.Process()
    held = [file.path for file in (*process.open_files(), *process.memory_maps())]
    assert not [path for path in held if path.startswith(str(result.folder))]
