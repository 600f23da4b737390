"""Lay out a node among its neighbours: what feeds it on the left, what reads it on the right."""

from collections.abc import Iterable
from typing import NamedTuple

from pt2check.report.render.escaping import visible
from pt2check_schemas.report import Edge, Neighbourhood

# In pixels, for the 11px monospace font that report.css gives the picture.
CHARACTER = 6.7
PADDING = 9
BOX_HEIGHT = 38
ROW = 46
BEND = 26

MOST_ROWS = 7
LONGEST_LABEL = 32


class Box(NamedTuple):
    role: str
    title: str
    subtitle: str
    tooltip: str
    x: int
    y: int
    width: int
    height: int = BOX_HEIGHT


class Arrow(NamedTuple):
    path: str
    label: str
    tooltip: str
    x: int
    y: int


class Picture(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[Arrow]


def picture(around: Neighbourhood) -> Picture:
    inputs, outputs = _rows(around.inputs), _rows(around.outputs)
    height = max(len(inputs), len(outputs), 1) * ROW
    middle = height // 2
    (left_box, left_label), (right_box, right_label) = _widths(inputs), _widths(outputs)
    left = left_box + left_label + BEND if inputs else 0
    right = left + _width([around.node, around.op])
    far = right + BEND + right_label if outputs else right

    boxes = [_box("faulty", around.node, around.op, left, middle, right - left)]
    arrows = []
    for edge, y, port in _spread(inputs, middle):
        boxes.append(_neighbour(edge, 0, y, left_box))
        path = f"M{left_box} {y}H{left - BEND}{_curve(left - BEND, y, port)}"
        arrows.append(_arrow(edge, path, left_box + PADDING, y))
    for edge, y, port in _spread(outputs, middle):
        boxes.append(_neighbour(edge, far, y, right_box))
        arrows.append(_arrow(edge, f"M{right} {port}{_curve(right, port, y)}H{far}", right + BEND, y))
    return Picture(far + right_box, height, boxes, arrows)


def _rows(edges: list[Edge]) -> list[Edge]:
    if len(edges) <= MOST_ROWS:
        return edges
    return [*edges[: MOST_ROWS - 1], Edge(value=f"{len(edges) - MOST_ROWS + 1:,} more", op="not drawn")]


def _spread(edges: list[Edge], middle: int) -> Iterable[tuple[Edge, int, int]]:
    """Each edge with the height of its neighbour, and the height at which it meets the faulty node."""
    for index, edge in enumerate(edges):
        offset = index - (len(edges) - 1) / 2
        yield edge, middle + round(offset * ROW), middle + round(offset * BOX_HEIGHT / (len(edges) + 1))


def _widths(edges: list[Edge]) -> tuple[int, int]:
    """The width of a column's boxes, and that of the labels on its edges."""
    if not edges:
        return 0, 0
    names = [text for edge in edges for text in (edge.node or edge.value, edge.op)]
    return _width(names), _width([edge.type or "" for edge in edges])


def _width(labels: list[str]) -> int:
    return round(max(len(_clip(label)) for label in labels) * CHARACTER) + 2 * PADDING


def _curve(x: int, start: int, end: int) -> str:
    return f"C{x + BEND // 2} {start} {x + BEND // 4} {end} {x + BEND} {end}"


def _neighbour(edge: Edge, x: int, y: int, width: int) -> Box:
    # An operator's name has a dot, and a word such as `parameter` has none.
    return _box("call" if "." in edge.op else "boundary", edge.node or edge.value, edge.op, x, y, width)


def _box(role: str, name: str, op: str, x: int, middle: int, width: int) -> Box:
    return Box(role, _clip(name), _clip(op), f"{name}: {op}", x, middle - BOX_HEIGHT // 2, width)


def _arrow(edge: Edge, path: str, x: int, y: int) -> Arrow:
    return Arrow(path, _clip(edge.type or ""), f"{edge.value}: {edge.type or 'no recorded type'}", x, y - 5)


def _clip(label: str) -> str:
    """Both ends stay, since the names of parameters differ at the end."""
    label, half = visible(label), LONGEST_LABEL // 2
    return label if len(label) <= LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"
