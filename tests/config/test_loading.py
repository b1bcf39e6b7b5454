import json
import re
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from phylomc.config import Config, EvidenceConfig, McmcConfig, PartitionConfig, configure, load_config
from phylomc.config.priors import DEFAULT_PRIORS, TEMPORAL_PRIORS, families_for
from phylomc.data import limits
from phylomc.errors import InputError
from phylomc.prepare.from_config import prepare

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted((ROOT / "configs").glob("*.yaml"))


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "c.yaml").write_text(text, encoding="utf-8")
        return load_config(tmp_path / "c.yaml")

    return load


def test_a_config_as_people_type_it(load, tmp_path):
    config = load(
        "\ufeffAlignment: ..\\data\\a.fasta\r\nDatatype: RNA\r\noutgroup: 007\r\nmodel:\r\n"
        "MCMC:\r\n  Generations: 1e6\r\n  sample-every: 1_000\r\n  burnin: 10%\r\n  sample_prior: Yes\r\n"
        "  seed: 9007199254740993\r\n  start: Random\r\n"
        "priors:\r\n  Kappa: {distribution: Gamma, shape: 2, scale: 4}\r\n"
    )
    assert config.alignment == tmp_path.parent / "data/a.fasta"
    assert config.output == tmp_path / "a.phylomc"
    assert (config.datatype, config.outgroup, config.model) == ("dna", ("007",), None)
    assert config.mcmc == McmcConfig(
        generations=10**6, sample_every=1000, burnin=0.1, sample_prior=True, seed=2**53 + 1, start="random"
    )
    assert config.priors == {"kappa": {"distribution": "gamma", "shape": 2, "rate": 0.25}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle: K80", "unknown key 'modle'; did you mean 'model'"),
        ("seed: 1", "'seed' belongs under `mcmc`"),
        ("mcmc:\nruns: 2", "'runs' belongs under `mcmc`"),
        ("mcmc: {ngen: 5}", "mcmc: unknown key 'ngen'; did you mean 'generations'"),
        ("model: K80\nmodel: JC", 'line 3: the key "model" is given more than once'),
        ("model: K80\nModel: JC", "'Model' is given more than once"),
        ("mcmc:\n\truns: 2", "line 3.*indent with spaces"),
        ('output: "res\\new"', "control character"),
        ("output: C:\\res", "Windows drive"),
        ("mcmc: {runs: 0}", "mcmc.runs: must be greater than or equal to 1"),
        ("mcmc: {generations: 2.5}", "mcmc.generations: expected a whole number"),
        ("mcmc: {generations: 100.000}", "may mean 100 or 100000"),
        ("mcmc: {generations: 1e999999999}", "too large"),
        ("mcmc: {generations: 10, sample_every: 20}", "more than the 10 generations"),
        ("mcmc:\n  burnin: 0,25", "decimals with a point"),
        ("mcmc: {burnin: 2500}", "mcmc.burnin: expected a fraction"),
        ("mcmc: {max_seconds: nan}", "finite"),
        ("mcmc: {sample_prior: maybe}", "true or false"),
        ("mcmc: {start: best}", "'parsimony' or 'random'"),
        ("mcmc: {moves: {local: 0}}", "at least one move"),
        ("priors: {kapa: {distribution: fixed, value: 2}}", "did you mean 'kappa'"),
        ("priors: {kappa: 2}", "kappa: expected a `distribution`"),
        ("priors: {kappa: {distribution: beta, a: 1, b: 1}}", "a beta prior does not suit it"),
        ("priors: {kappa: {distribution: gamma, shape: 2, rate: 1, scale: 1}}", "not both"),
        ("priors: {kappa: {distribution: gamma, shape: 2}}", "'rate' is missing"),
        ("priors: {alpha: {distribution: exponential, rate: -1}}", "alpha: rate: must be greater than 0"),
        ("priors: {alpha: {distribution: uniform, lower: 2, upper: 1}}", "less than upper"),
        ("priors: {pinvar: {distribution: uniform, lower: 0, upper: 2}}", "past 1"),
        ("priors: {frequencies: {distribution: fixed, value: [1, 1, 1, 1]}}", "sum to 1"),
        ("priors: {branch_lengths: {distribution: fixed}}", "need `topology`"),
        ("partitions: [{name: a, site: 1-3}]", "partitions.1: unknown key 'site'; did you mean 'sites'"),
        ("partitions: [{sites: 1-3}]", "partitions.1.name: this key is missing"),
        ("link: [alpah]", "did you mean 'alpha'"),
        ("constraints: [a, b]", "a list of taxa for each clade"),
        ("topology: a\nstart_tree: b", "not both"),
        ("delete: " + "[" * 5000, "more than 20 levels"),
        ("delete: &a [*a]", "more than 200,000 values"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)), "200,000 values"),
    ],
    ids=lambda text: text[:30],
)
def test_refusals_name_the_key(load, text, message):
    with pytest.raises(InputError, match=message):
        load(f"alignment: a.fasta\n{text}\n")


def test_the_alignment_is_required(load):
    with pytest.raises(InputError, match="'alignment' is missing"):
        load("")
    with pytest.raises(InputError, match="did you mean 'alignment'"):
        load("alignement: a.fasta")


def test_a_config_is_told_from_an_alignment_by_content(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("settings.txt").write_text("alignment: a.fasta\n", encoding="utf-8")
    Path("data.yaml").write_text(">model: x\nACGT\n", encoding="utf-8")
    assert configure("settings.txt").alignment == tmp_path / "a.fasta"
    assert configure("data.yaml").alignment == tmp_path / "data.yaml"
    assert configure("data.yaml").output == tmp_path / "data.phylomc"


def test_a_star_lists_gene_files(load, tmp_path):
    for name in ("b.fa", "a.fa"):
        (tmp_path / name).touch()
    assert load("alignment: '*.fa'").alignment == (tmp_path / "a.fa", tmp_path / "b.fa")


def test_options_override_a_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = configure(ROOT / "configs/primates_by_codon.yaml", model="JC", output="out", seed=0, cores=None, runs=3)
    assert (config.output, config.mcmc.seed, config.mcmc.runs) == (tmp_path / "out", 0, 3)
    assert prepare(config).models == ("JC69",) * 4


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_examples_are_valid_and_survive_json(path):
    config = load_config(path)
    assert config.output.parent == ROOT.resolve() / "results"
    assert prepare(config).config == config
    assert Config.model_validate(json.loads(json.dumps(config.model_dump(mode="json"), sort_keys=True))) == config


KEYS = st.sampled_from(
    [*Config.model_fields, *McmcConfig.model_fields, *DEFAULT_PRIORS, "distribution", "name", "value"]
)
WORDS = st.sampled_from(["", "1", "-1", "1e400", "all", "fixed", "dirichlet", "K80", "1-.", "Pan", "\0", 2, None, 0.5])
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2))


@settings(max_examples=200)
@given(st.sampled_from(list(Config.model_fields)), VALUES)
def test_any_value_is_taken_or_refused(key, value):
    with suppress(InputError):
        assert prepare(configure({"alignment": ROOT / "data/primates.fasta", key: value})).taxa


UNDATED = [kind for kind in DEFAULT_PRIORS if kind not in TEMPORAL_PRIORS]


def documented(page, heading):
    """The names in the first column of the table under a heading."""
    section = (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"## {heading}\n")[1].split("\n#")[0]
    return dict(re.findall(r"(?m)^\| `(\w+)` \|(.*)", section))


@pytest.mark.parametrize(
    ("heading", "names"),
    [
        ("Top-level keys", Config.model_fields),
        ("mcmc", McmcConfig.model_fields),
        ("evidence", EvidenceConfig.model_fields),
        ("partitions", PartitionConfig.model_fields),
        ("priors", UNDATED),
        ("Distributions", [family for kind in UNDATED for family in families_for(kind)]),
    ],
)
def test_the_manual_lists_every_key(heading, names):
    assert documented("config.md", heading).keys() == set(names)


def test_the_manual_names_every_parameter_and_distribution_of_time_trees():
    page = (ROOT / "docs/dating.md").read_text(encoding="utf-8")
    assert [name for name in (*TEMPORAL_PRIORS, *families_for("root_age")) if f"`{name}`" not in page] == []


@pytest.mark.parametrize(("heading", "section"), [("mcmc", McmcConfig), ("evidence", EvidenceConfig)])
def test_the_manual_gives_the_real_defaults(heading, section):
    stated = {key: re.match(r" `(\S+)` ", row) for key, row in documented("config.md", heading).items()}
    assert {key for key in stated if stated[key]} == set(section().model_dump(exclude_none=True))
    assert section.model_validate({key: found[1] for key, found in stated.items() if found}) == section()


def test_the_manuals_examples_load(load):
    for example in re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/config.md").read_text(encoding="utf-8")):
        assert load(example if "alignment:" in example else f"alignment: a.nex\n{example}").alignment


def test_the_manual_states_every_limit():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8").split("## Size\n")[1].split("\n#")[0]
    stated = re.findall(r"(?m)\| ([\d,]+) \|$", page)
    assert sorted(stated) == sorted(f"{value:,}" for name, value in vars(limits).items() if name.startswith("MAX_"))


def test_the_tutorials_config_fits_its_data(monkeypatch):
    monkeypatch.chdir(ROOT)
    example = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"))[1]
    assert prepare(configure(YAML(typ="safe").load(example))).models == ("HKY+G4",) * 4
