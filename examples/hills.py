"""A walker on separate hills: why chains are heated, and why a lopsided step needs its Hastings ratio.

The prior is flat on the unit square, and the likelihood is the height of the surface.
"""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from phylomc.mcmc.heating import accepts_swap
from phylomc.moves.parameters.window import slide
from phylomc.report.drawing import BLUE, GREY, RED, Dots, Drawing, Lines, Text
from phylomc.report.export import save_figure
from phylomc.report.panel import Box, Panel, grid
from phylomc.target.acceptance import accepts

Point = tuple[float, float]
Step = Callable[[Point, np.random.Generator], tuple[Point, float]]  # gives the log Hastings ratio too
Path2D = NDArray[np.float64]

CENTRES = ((0.2, 0.25), (0.5, 0.8), (0.8, 0.3))
MASSES = (0.5, 0.3, 0.2)
SPREAD = 0.035
STRIDE = 0.1
RIGHTWARD = 0.8
STEPS = 60_000
HEATED = (1.0, 0.35, 0.12, 0.04)


def log_height(point: Point) -> float:
    hills = zip(MASSES, CENTRES, strict=True)
    return math.log(sum(mass * math.exp(-0.5 * (math.dist(point, centre) / SPREAD) ** 2) for mass, centre in hills))


def even_step(point: Point, rng: np.random.Generator) -> tuple[Point, float]:
    x, y = (slide(value, 2 * STRIDE, rng.random(), 0.0, 1.0) for value in point)
    return (x, y), 0.0


def lopsided_step(point: Point, rng: np.random.Generator) -> tuple[Point, float]:
    """The way back from a step to the right is a step to the left, which is four times less likely."""
    sign = 1 if rng.random() < RIGHTWARD else -1
    x, y = point[0] + sign * STRIDE * rng.random(), slide(point[1], 2 * STRIDE, rng.random(), 0.0, 1.0)
    return (x, y), sign * math.log((1 - RIGHTWARD) / RIGHTWARD)


def uncorrected_step(point: Point, rng: np.random.Generator) -> tuple[Point, float]:
    return lopsided_step(point, rng)[0], 0.0


def walk(step: Step, powers: Sequence[float], steps: int = STEPS, seed: int = 1) -> Path2D:
    """The path of the first walker. There is one for each power, and all start on the leftmost hill."""
    rng, path = np.random.default_rng(seed), np.empty((steps, 2))
    walkers = [(CENTRES[0], log_height(CENTRES[0]))] * len(powers)
    for turn in range(steps):
        for rung, (point, height) in enumerate(walkers):
            proposed, log_hastings = step(point, rng)
            if 0 < proposed[0] < 1:
                new_height = log_height(proposed)
                if accepts(new_height - height, 0.0, log_hastings, powers[rung], rng.random()):
                    walkers[rung] = proposed, new_height
        for rung in range(turn % 2, len(powers) - 1, 2):
            if accepts_swap(powers[rung], powers[rung + 1], walkers[rung][1], walkers[rung + 1][1], rng.random()):
                walkers[rung], walkers[rung + 1] = walkers[rung + 1], walkers[rung]
        path[turn] = walkers[0][0]
    return path


def on_hill(path: Path2D) -> NDArray[np.bool_]:
    """[step, hill]: whether that hill is the nearest."""
    nearest = np.linalg.norm(path[:, None] - np.array(CENTRES), axis=2).argmin(axis=1)
    return nearest[:, None] == np.arange(len(CENTRES))


def draw(paths: dict[str, Path2D]) -> Drawing:
    drawing, boxes = grid("A walker on three hills", len(paths), 2, (300, 310), Box(20, 30, 260, 260))
    angles = np.linspace(0, 2 * np.pi, 60)
    for (title, path), box in zip(paths.items(), boxes, strict=True):
        panel = Panel(drawing, box, (0, 1), (0, 1))
        panel.title(title, GREY)
        drawing.add(Lines([panel.place([0, 1, 1, 0, 0], [0, 0, 1, 1, 0])], GREY))
        drawing.add(Dots(panel.place(*path[:: len(path) // 1500 + 1].T), BLUE, 1.2, 0.5))
        for (x, y), mass, share in zip(CENTRES, MASSES, on_hill(path).mean(axis=0), strict=True):
            drawing.add(Lines([panel.place(x + 2 * SPREAD * np.cos(angles), y + 2 * SPREAD * np.sin(angles))], RED))
            left, top = panel.place(x, y - 0.17)[0]
            drawing.add(Text(left, top, f"{share:.0%} (true {mass:.0%})", 11, "middle"))
    return drawing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", type=Path, nargs="?", default=Path("hills.png"))
    parser.add_argument("--steps", type=int, default=STEPS)
    options = parser.parse_args()
    figure, steps = options.figure, options.steps
    paths = {
        "One chain": walk(even_step, [1.0], steps),
        "Heated chains": walk(even_step, HEATED, steps),
        "Heated, lopsided, no Hastings ratio": walk(uncorrected_step, HEATED, steps),
        "Heated, lopsided, with the ratio": walk(lopsided_step, HEATED, steps),
    }
    print(f"{'True masses':36}", *(f"{mass:.2f}" for mass in MASSES))
    for title, path in paths.items():
        print(f"{title:36}", *(f"{share:.2f}" for share in on_hill(path).mean(axis=0)))
    save_figure(draw(paths), figure)
    print(f"Wrote {figure}.")


if __name__ == "__main__":
    main()
