"""A figure as a list of shapes, which becomes SVG here; `export` makes PNG and PDF of that.

A report can have two hundred panels and thousands of labels. Matplotlib takes many seconds over those; as shapes they
take a fraction of one, and the page can search their text.
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from numpy.typing import ArrayLike

INK, GREY, PALE, RED = "#1a1a1a", "#666666", "#ececec", "#c43c00"
BLUE, MID_BLUE, LIGHT_BLUE = "#0072b2", "#74b2d6", "#c9e1f0"
# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
RUN_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
DASH, GAP, HALO = 5, 3, 2.5
FONTS = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"  # the first three have the same widths
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Lines(NamedTuple):
    paths: Sequence[ArrayLike]  # each is [point, 2]
    colour: str = INK
    width: float = 1.0
    dashed: bool = False
    opacity: float = 1.0


class Area(NamedTuple):
    outline: ArrayLike  # [point, 2]
    colour: str


class Dots(NamedTuple):
    points: ArrayLike  # [point, 2]
    colour: str = INK
    radius: float = 2.5
    opacity: float = 1.0


class Text(NamedTuple):
    x: float
    y: float  # of the baseline
    text: str
    size: float = 11
    anchor: Literal["start", "middle", "end"] = "start"
    colour: str = INK
    upright: bool = False  # reads from bottom to top
    halo: bool = False  # a white outline, for text that may cross lines
    role: str = ""  # its class in the SVG


def text_width(text: str, size: float) -> float:
    """A generous estimate, good for any of the sans-serif fonts that a reader may have."""
    ems = (
        1.05 if c in "MWmw@%" or unicodedata.east_asian_width(c) in "WF" else 0.6 if c.islower() else 0.72 for c in text
    )
    return size * sum(ems)


@dataclass
class Drawing:
    """Coordinates are CSS pixels from the top left corner."""

    title: str
    width: float
    height: float
    shapes: list[Lines | Area | Dots | Text] = field(default_factory=list)

    def add(self, *shapes: Lines | Area | Dots | Text) -> None:
        self.shapes += shapes

    def svg(self, scale: float = 1.0) -> str:
        width, height = f"{self.width:.0f}", f"{self.height:.0f}"
        root = Element("svg", xmlns="http://www.w3.org/2000/svg")
        root.attrib |= {
            "width": f"{round(self.width) * scale:g}",
            "height": f"{round(self.height) * scale:g}",
            "role": "img",
            "viewBox": f"0 0 {width} {height}",
            "aria-label": self.title,
            "font-family": FONTS,
            "stroke-linejoin": "round",
        }
        SubElement(root, "rect", width=width, height=height, fill="white")
        for shape in self.shapes:
            _add_element(root, shape)
        return NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))


def _add_element(root: Element, shape: Lines | Area | Dots | Text) -> None:
    match shape:
        case Lines(paths, colour, width, dashed, opacity):
            style = {"stroke-width": f"{width:g}", "opacity": f"{opacity:g}"}
            style |= {"stroke-dasharray": f"{DASH} {GAP}"} if dashed else {"stroke-linecap": "square"}
            SubElement(root, "path", style, d="".join(map(_path, paths)), fill="none", stroke=colour)
        case Area(outline, colour):
            SubElement(root, "path", d=_path(outline) + "Z", fill=colour)
        case Dots(points, colour, radius, opacity):
            group = SubElement(root, "g", {"fill-opacity": f"{opacity:g}"}, fill=colour)
            for x, y in np.reshape(points, (-1, 2)).tolist():
                SubElement(group, "circle", cx=f"{x:.1f}", cy=f"{y:.1f}", r=f"{radius:g}")
        case Text():
            style = {"font-size": f"{shape.size:g}", "text-anchor": shape.anchor, "fill": shape.colour}
            if shape.upright:
                style["transform"] = f"rotate(-90 {shape.x:.1f} {shape.y:.1f})"
            if shape.halo:
                style |= {"stroke": "white", "stroke-width": f"{HALO}", "paint-order": "stroke"}
            if shape.role:
                style["class"] = shape.role
            SubElement(root, "text", style, x=f"{shape.x:.1f}", y=f"{shape.y:.1f}").text = shape.text


def _path(points: ArrayLike) -> str:
    values = tuple(np.ravel(points).tolist())
    return "M" + " ".join(["%.1f"] * len(values)) % values
