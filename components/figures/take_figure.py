"""This module draws takes on one time axis, either one at full height or several stacked."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape
from itertools import accumulate
from textwrap import wrap

from gradio.components.plot import PlotData
from plotly.io.json import to_json_plotly

from components.figures.take_rows import EOS, GRID, Band, Spec, draw_thresholds
from studio.request import Mode
from studio.take import Judged
from studio.text.length import expected_length

_TITLES = ("Waveform", "Codebook 0", "Silence mask", "EOS<br>probability")
# Each pair is a row's height and the gap under it, in pixels.
_FULL = ((124, 10), (46, 10), (56, 13), (127, 0))
_COMPACT = ((62, 2), (32, 2), (26, 2), (34, 30))
_LEFT = 150


def growing_figure(so_far: Judged) -> PlotData:
    """Draw an unfinished take, with no verdict, on an axis with room for the whole text."""
    return take_figure(so_far, "off", 1.25 * expected_length(so_far.trace.text).read_ms / 1000)


def take_figure(take: Judged, mode: Mode, least_seconds: float = 0) -> PlotData:
    """Draw one take's waveform, ids, silence mask and EOS probability in a postprocess mode."""
    (band,), layout = _stack([take], mode, _FULL, top=42)
    layout["xaxis"]["range"][1] = max(layout["xaxis"]["range"][1], least_seconds)
    if mode != "off":
        draw_thresholds(band)
    for title, axis in zip(_TITLES, band.rows, strict=True):
        _name(band, f"<b>{title}</b>", axis)
    return _figure([band], layout, legend=True)


def stacked_figure(
    takes: Sequence[Judged], names: Sequence[Sequence[str]], parting: int | None
) -> PlotData:
    """Stack several takes, and mark the frame where they part. A name is a title and lines."""
    bands, layout = _stack(takes, "trim", _COMPACT, top=56)
    for row in (0, 3):  # The waveforms share one scale, and the EOS curves another.
        axes = [layout[_axis_key(band.rows[row])] for band in bands]
        axes = [axis for axis in axes if "nticks" in axis]
        for axis in axes:
            axis["range"] = min(other["range"] for other in axes)
            axis |= (
                {"tickvals": [10 ** (axis["range"][0] / 2)], "ticktext": ["EOS"]}
                if row
                else {"nticks": 3}
            )
    for band, name in zip(bands, names, strict=True):
        title, *lines = (escape(line, quote=False) for part in name for line in wrap(part, 16))
        words = "<br>".join([f"<b>{title}</b>", *lines[:9]])
        _name(band, words, band.rows[0], y=1, yanchor="top")
        if parting is not None:
            band.upright(band.seconds(parting), None, EOS, "dot")
    if parting is not None:
        words = f"<b>▾ they part at frame {parting}</b>"
        bands[0].label(words, bands[0].seconds(parting), 1, "paper", yshift=28, xshift=-5)
    views = {"Whole": layout["xaxis"]["range"], "Opening second": [0, 1]}
    buttons = [
        {"label": label, "method": "relayout", "args": [{"xaxis.range": list(seconds)}]}
        for label, seconds in views.items()
    ]
    place = {"x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom", "pad": {"b": 20}}
    menu = {"type": "buttons", "direction": "right", "buttons": buttons, "showactive": False}
    return _figure(bands, layout | {"updatemenus": [menu | place]}, legend=False)


def _stack(
    takes: Sequence[Judged], mode: Mode, sizes: Sequence[tuple[int, int]], top: int
) -> tuple[list[Band], Spec]:
    rows = [*sizes] * len(takes)
    starts = [0, *accumulate(height + gap for height, gap in rows)]
    total = starts[-1] - rows[-1][1]
    domains = [
        (1 - (start + height) / total, 1 - start / total)
        for start, (height, _) in zip(starts, rows, strict=False)
    ]
    names = ["y", *(f"y{n + 1}" for n in range(1, len(rows)))]
    bands = list[Band]()
    layout = dict[str, object]()
    for first, take in zip(range(0, len(rows), len(sizes)), takes, strict=True):
        own = slice(first, first + len(sizes))
        band = Band(take, mode, names[own], (domains[own][-1][0], domains[first][1]))
        for name, domain, axis in zip(names[own], domains[own], band.draw(), strict=True):
            plain = {"domain": domain, "fixedrange": True, "showgrid": False, "zeroline": False}
            layout[_axis_key(name)] = plain | {"ticklabelstandoff": 4} | axis
        bands.append(band)
    return bands, layout | {
        "height": total + top + 28,
        "margin": {"l": _LEFT, "r": 12, "t": top, "b": 28, "autoexpand": False},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "Inter, system-ui, sans-serif", "size": 11},
        "barmode": "overlay",
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.04, "yanchor": "bottom"},
        "hovermode": "closest",
        "meta": {"frameSeconds": bands[0].seconds(1)},
        "xaxis": {
            "anchor": names[-1],
            "range": [0, max(band.seconds(band.frames + 0.3) for band in bands)],
            "ticksuffix": " s",
            "gridcolor": GRID,
            "zeroline": False,
        },
    }


def _axis_key(name: str) -> str:
    return name.replace("y", "yaxis")


def _name(band: Band, text: str, axis: str, y: float = 0.5, **style: object) -> None:
    place = {"xref": "paper", "xshift": -_LEFT, "align": "left", "font": {"size": 12}}
    band.label(text, 0, y, f"{axis} domain", **place, **style)


def _figure(bands: Sequence[Band], layout: Spec, legend: bool) -> PlotData:
    traces = [{"showlegend": legend and "name" in t} | t for band in bands for t in band.traces]
    shapes = [shape for band in bands for shape in band.shapes]
    labels = [label for band in bands for label in band.labels]
    # A plotly Figure's checks would take ten times as long as the rest of a redraw.
    figure = {"data": traces, "layout": layout | {"shapes": shapes, "annotations": labels}}
    return PlotData(type="plotly", plot=to_json_plotly(figure))
