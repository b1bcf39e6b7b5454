"""Time from left to right, as dates, as ages, or as ages over the geological time scale."""

from itertools import cycle

from phylomc.priors.dating import Dating
from phylomc.report.drawing import GREY, Area, Text, text_width
from phylomc.report.panel import Panel, ticks_for

MILLIONS_OF_YEARS = ("ma", "mya", "myr", "my", "million years", "millions of years")
# The ages of their bases, from the International Chronostratigraphic Chart of 2023.
PERIODS = {
    **{"Quaternary": 2.58, "Neogene": 23.03, "Paleogene": 66.0, "Cretaceous": 145.0, "Jurassic": 201.4},
    **{"Triassic": 251.9, "Permian": 298.9, "Carboniferous": 358.9, "Devonian": 419.2, "Silurian": 443.8},
    **{"Ordovician": 485.4, "Cambrian": 538.8, "Proterozoic": 2500.0, "Archean": 4031.0},
}
EPOCHS = {
    **{"Quaternary": 2.58, "Pliocene": 5.333, "Miocene": 23.03, "Oligocene": 33.9, "Eocene": 56.0},
    **{"Paleocene": 66.0, "Late Cretaceous": 100.5},
}
BAND = "#f3f1ea"


def shade_periods(panel: Panel, dating: Dating | None) -> None:
    """Call it first, since it draws behind the rest. A panel's x is minus the age."""
    if not (dating and dating.time_unit.lower() in MILLIONS_OF_YEARS):
        return
    oldest, top = -panel.x_range[0], 0.0
    for (name, base), is_shaded in zip((EPOCHS if oldest <= max(EPOCHS.values()) else PERIODS).items(), cycle([0, 1])):
        corners = panel.place([-base, -base, -top, -top], [*panel.y_range, *panel.y_range[::-1]])
        (left, bottom), (right, _), top = corners[0], corners[-1], base
        if is_shaded:
            panel.drawing.add(Area(corners, BAND))
        for label in (name, name[:4] + ".", name[0]):
            if text_width(label, 9) < right - left:
                panel.drawing.add(Text((left + right) / 2, bottom - 4, label, 9, "middle", GREY))
                break


def time_axis(panel: Panel, dating: Dating | None) -> None:
    unit, (first, last) = dating.time_unit if dating else "", panel.x_range
    if dating and dating.latest_date is not None and unit.lower() not in MILLIONS_OF_YEARS:
        latest = dating.latest_date
        ticks = ticks_for((latest + first, latest + last), panel.box.width, abbreviates=False)
        label = "Year" if unit == "years" else "Date" + f" ({unit})" * bool(unit)
        panel.x_axis(label, {date - latest: text for date, text in ticks.items()})
    else:
        ticks = ticks_for((max(-last, 0.0), -first), panel.box.width)
        panel.x_axis(age_label(dating), {-age: text for age, text in ticks.items()})


def age_label(dating: Dating | None) -> str:
    if dating is None:
        return "Age, in the trees' own units"
    if dating.is_relative:
        return "Relative age (substitutions per site)"
    return f"Age ({dating.time_unit})" if dating.time_unit else "Age"
