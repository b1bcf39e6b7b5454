"""`phylomc simulate`: an alignment from a tree and a model."""

from pathlib import Path
from typing import Annotated

import typer

from phylomc.cli.options import ClockName


def simulate(
    output: Annotated[
        Path, typer.Option("--out", help="The alignment to write: NEXUS if it ends in .nex, or else FASTA.")
    ] = Path("simulated.fasta"),
    model: Annotated[str, typer.Option(help="A model with every value in braces, such as K80{4}+G4{0.5}.")] = "JC69",
    sites: Annotated[int, typer.Option(min=1, help="The alignment's length.")] = 1000,
    tree: Annotated[Path | None, typer.Option(help="A Newick or NEXUS tree with branch lengths.")] = None,
    taxa: Annotated[int | None, typer.Option(min=3, help="Draw a random tree, and write it beside --out.")] = None,
    branch_length: Annotated[float, typer.Option(help="The mean branch length of a random tree.")] = 0.1,
    states: Annotated[int | None, typer.Option(min=2, max=10, help="For morphology. [default: 2]")] = None,
    clock_rate: Annotated[float | None, typer.Option(help="For a time tree, whose lengths are durations.")] = None,
    clock: ClockName = None,
    clock_variation: Annotated[float | None, typer.Option(help="A relaxed clock's clock_sd or clock_variance.")] = None,
    population_size: Annotated[float | None, typer.Option(help="Draw a time tree from the coalescent.")] = None,
    growth_rate: Annotated[float | None, typer.Option(help="That of the coalescent's population.")] = None,
    date_span: Annotated[float | None, typer.Option(help="Spread the coalescent's tips over so long.")] = None,
    birth_rate: Annotated[float | None, typer.Option(help="Draw a time tree from the Yule process.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="[default: a random one, which is printed]")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the files if they exist.")] = False,
) -> None:
    """Simulate an alignment on a given tree (--tree) or a random one (--taxa)."""
    from phylomc.api import simulate as api
    from phylomc.data.text import plural

    made = api.simulate(
        model=model,
        sites=sites,
        tree=tree,
        taxa=taxa,
        branch_length=branch_length,
        states=states,
        clock_rate=clock_rate,
        clock=clock,
        clock_variation=clock_variation,
        population_size=population_size,
        growth_rate=growth_rate,
        date_span=date_span,
        birth_rate=birth_rate,
        seed=seed,
        output=output,
        overwrite=overwrite,
    )
    size = f"{len(made.sequences):,} taxa and {plural(sites, 'site')}"
    print(f"Wrote {' and '.join(map(str, made.files))}: {size} under {made.model}, with seed {made.seed}.")
