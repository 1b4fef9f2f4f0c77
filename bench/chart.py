"""An SVG chart of each figure's ratio against its target."""

from __future__ import annotations

import math
from html import escape

from figures import Figure

WIDTH, LEFT, RIGHT, TOP, ROW = 920, 320, 730, 92, 22
REACH = 8  # the axis runs from so many times worse than the target to so many times better
COLOURS = {"met": "#1a66a8", "missed": "#c8500a"}


def _x(figure: Figure, ratio: float) -> float:
    assert figure.target
    margin = figure.target / ratio if figure.unit.is_cost else ratio / figure.target
    return _place(margin)


def _place(margin: float) -> float:
    share = max(-1.0, min(1.0, math.log(margin, REACH)))
    return round((LEFT + RIGHT) / 2 + share * (RIGHT - LEFT) / 2, 1)


def _text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="{colour}">{escape(words)}</text>'


def _rect(x1: float, x2: float, y: float, height: float, colour: str) -> str:
    return (f'<rect x="{min(x1, x2):.1f}" y="{y}" width="{max(abs(x2 - x1), 1):.1f}" '
            f'height="{height}" fill="{colour}"/>')


def _axis(bottom: int) -> list[str]:
    parts = [_text(_place(1) - 40, TOP - 28, "← worse than the target", "end", COLOURS["missed"]),
             _text(_place(1) + 40, TOP - 28, "better than the target →", "start", COLOURS["met"]),
             _text(RIGHT + 20, TOP - 8, "ratio (target)")]
    steps = round(math.log2(REACH))
    for step in range(-steps, steps + 1):
        x = _place(2.0 ** step)
        parts += [_rect(x, x, TOP, bottom - TOP, "#ddd" if step else "#222"),
                  _text(x, TOP - 8, f"{2 ** abs(step)}×" if step else "target", "middle")]
    return parts


def _row(figure: Figure, y: int) -> list[str]:
    colour, missed = COLOURS[figure.verdict], ", missed" if figure.verdict == "missed" else ""
    return [_text(LEFT - 12, y + 15, figure.meaning, "end"),
            _rect(_place(1), _x(figure, figure.ratio), y + 3, 12, colour),
            _rect(_x(figure, min(figure.ratios)), _x(figure, max(figure.ratios)), y + 16, 2,
                  "#888"),
            _text(RIGHT + 20, y + 15, f"{figure.ratio:.2f} ({figure.aim('≤', '≥')}){missed}",
                  colour=colour)]


def draw(title: str, subtitle: str, figures: list[Figure]) -> str:
    """Rows without a target are left out."""
    aimed = [figure for figure in figures if figure.target]
    bottom = TOP + ROW * len(aimed)
    height = bottom + 34
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
             f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13">',
             f"<title>{escape(title)}</title>", _rect(0, WIDTH, 0, height, "#fff"),
             f'<g font-weight="bold">{_text(12, 20, title)}</g>',
             _text(12, 38, subtitle, colour="#555"), *_axis(bottom)]
    for index, figure in enumerate(aimed):
        parts += _row(figure, TOP + ROW * index)
    parts.append(_text(12, bottom + 22, "A bar is the ratio of the medians, and the grey line "
                       f"spans the single rounds. Both stop at {REACH}×.", colour="#555"))
    return "\n".join([*parts, "</svg>\n"])
