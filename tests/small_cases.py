"""Small alignments and trees for the tests of models, likelihoods and maximum likelihood."""

import numpy as np

from phylomc.config import configure
from phylomc.jobs.simulate import as_bases, model_without_data, random_tree, sequences, simulate_sites
from phylomc.likelihood.pruning import log_likelihood
from phylomc.models.strings import parse_model
from phylomc.prepare.from_config import prepare
from phylomc.tree.newick import parse_newick
from phylomc.tree.tree import Tree

TREE = parse_newick("((a:0.1,b:0.25):0.15,c:0.3,(d:0.05,e:0.4):0.2);", "abcde")
DNA = {
    "a": "ACGTACGTAAC-RN",
    "b": "ACGTATGAAACCAN",
    "c": "ACGAATGAGACCGN",
    "d": "ACCAATTCGAY?GN",
    "e": "TCCAGTTCGATTGN",
}
PROTEIN = {
    "a": "ARNDCQEGHILKMFPSTWYVAB",
    "b": "ARDDCEEGHVLRMYPSTWFVAN",
    "c": "SKNESQDGNILKLFPASWYIAD",
    "d": "GRNDCKEAHMIKMFATTFYVAX",
    "e": "AQSDCQEGYILE-FPSTWHLAD",
}
# Of 2, 3 and 4 states. The 6th shows only 0 and 3, the 7th only 0 and 2, and the 9th only 2 and 3.
MORPHOLOGY = {"a": "0000100020", "b": "0112200120", "c": "1123002?31", "d": "1201232131", "e": "0233?30330"}
# The 7th site is present in all taxa and the 11th may be; the 8th is absent from all and the 9th may be.
RESTRICTION = {"a": "0101101000?1", "b": "1110011001?1", "c": "010111100??0", "d": "11111010?1?0", "e": "101111100110"}


# Of 2 and 3 states, and all parsimony-informative.
INFORMATIVE = {"a": "0001010", "b": "0112112", "c": "11?2002", "d": "1001211", "e": "?012201"}
CODONS = {
    "a": "ATGAAACCCGGTTTACGN",
    "b": "ATGAAGCCAGGTCTACGA",
    "c": "ATAAGACCC---TTGAGA",
    "d": "ATGGAATCCGATTTACRA",
    "e": "CTGGAATCTGATTTTCAA",
}


def analysis_of(data, model, **settings):
    return prepare(configure({"model": model, **settings}), data, check_memory=False)


def fixed_log_likelihood(data, model, tree=TREE, **settings):
    built = analysis_of(data, model, **settings).model
    assert not built.parameters
    return log_likelihood(built, built.values, tree)


def simulated(model, taxa, sites, mean_length=0.1, states=None, tree=None):
    """Sequences by name, and the tree that they evolved on."""
    rng, spec = np.random.default_rng(0), parse_model(model)
    tree, built = tree or random_tree(taxa, mean_length, rng), model_without_data(spec, taxa, states)
    masks = simulate_sites(built.components[0], built.values, tree, sites, rng)
    masks = as_bases(masks, spec.genetic_code) if spec.genetic_code else masks
    return {f"t{tip}": row for tip, row in enumerate(sequences(masks, spec.datatype))}, tree


def lengths_by_split(tree):
    """Each branch's length, by the tips on the side that lacks tip 0."""
    below = [{node} if node < tree.taxa else set() for node in range(len(tree.parent))]
    for node, parent in enumerate(tree.parent[:-1]):
        below[parent] |= below[node]
    sides = [frozenset(below[-1] - side if 0 in side else side) for side in below[:-1]]
    return dict(zip(sides, tree.length, strict=False))


def partly_saturated(saturated_sites):
    """Of 3,000 sites, with their tree. Under JC69+G4 one peak has a tree length of about 9, and another of over 100."""
    tree = random_tree(20, 0.03, np.random.default_rng(0))
    counts = {30: saturated_sites, 0: 750, 1: 2250 - saturated_sites}
    parts = [simulated("JC69", 20, n, tree=Tree(tree.parent, rate * tree.length))[0] for rate, n in counts.items()]
    return {name: "".join(part[name] for part in parts) for name in parts[0]}, tree
