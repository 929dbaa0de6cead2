"""This module draws takes on one time axis, either one at full height or several stacked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from itertools import accumulate
from textwrap import wrap
from typing import TYPE_CHECKING

from gradio.components.plot import PlotData
from plotly.io.json import to_json_plotly

from components.figures.take_rows import EOS, GRID, Band, Spec, draw_thresholds
from studio.audio import SAMPLE_RATE
from studio.request import Mode
from studio.take import Judged
from studio.text.length import expected_length

if TYPE_CHECKING:
    from studio.audio.spectrogram import Spectrogram

_TITLES = {
    "waveform": "Waveform",
    "words": "Words",
    "spectrogram": "Spectrogram<br>and pitch",
    "codebook": "Codebook 0",
    "mask": "Silence mask",
    "eos": "EOS<br>probability",
}
# Each pair is a row's height and the gap under it, in pixels.
_FULL = {
    "waveform": (100, 4),
    "words": (56, 8),
    "spectrogram": (190, 8),
    "codebook": (42, 8),
    "mask": (46, 12),
    "eos": (112, 0),
}
_COMPACT = {
    "waveform": (62, 2),
    "words": (36, 3),
    "codebook": (32, 2),
    "mask": (26, 2),
    "eos": (34, 30),
}
_LEFT = 150
_LEFT_ON_A_PHONE = 44


def growing_figure(so_far: Judged) -> PlotData:
    """Draw an unfinished take, with no verdict, on an axis with room for the whole text."""
    seconds = 1.25 * expected_length(so_far.trace.text).read_ms / 1000
    return _plot(_take_view(so_far, False, None, seconds))


def take_figure(take: Judged, mode: Mode, spectrogram: Spectrogram | None = None) -> PlotData:
    """Draw one take's rows in a postprocess mode, with a spectrogram if one is given.

    Both the judged view and that of mode off come along, so that the page switches by itself. Each
    lists its traces by their places among the figure's own and then the spare ones.
    """
    views = {name: _take_view(take, name == "judged", spectrogram) for name in ("judged", "off")}
    shown = views["off" if mode == "off" else "judged"]
    places = {to_json_plotly(trace): n for n, trace in enumerate(shown["data"])}
    traces = [*shown["data"]]

    def place_of(trace: Spec) -> int:
        place = places.setdefault(to_json_plotly(trace), len(traces))
        if place == len(traces):
            traces.append(trace)
        return place

    listed = {name: view | {"data": [*map(place_of, view["data"])]} for name, view in views.items()}
    meta = shown["layout"]["meta"] | {"views": listed, "spareTraces": traces[len(shown["data"]) :]}
    return _plot(shown | {"layout": shown["layout"] | {"meta": meta}})


def _take_view(
    take: Judged, is_judged: bool, spectrogram: Spectrogram | None, least_seconds: float = 0
) -> Spec:
    sizes = {name: size for name, size in _FULL.items() if spectrogram or name != "spectrogram"}
    (band,), layout = _stack([take], is_judged, sizes, top=42)
    layout["xaxis"]["range"][1] = max(layout["xaxis"]["range"][1], least_seconds)
    if is_judged:
        draw_thresholds(band)
    if spectrogram:
        from components.figures.spectrogram_row import draw_spectrogram  # It imports librosa.

        draw_spectrogram(band, spectrogram, layout)
    for name, axis in band.rows.items():
        _name(band, f"<b>{_TITLES[name]}</b>", axis)
    return _figure([band], layout, legend=True)


def stacked_figure(
    takes: Sequence[Judged], names: Sequence[Sequence[str]], parting: int | None
) -> PlotData:
    """Stack several takes, and mark the frame where they part. A name is a title and lines."""
    checked = any(take.trace.words is not None for take in takes)
    sizes = {name: size for name, size in _COMPACT.items() if checked or name != "words"}
    bands, layout = _stack(takes, True, sizes, top=46)
    for row in ("waveform", "eos"):  # The waveforms share one scale, and the EOS curves another.
        axes = [layout[_axis_key(band.rows[row])] for band in bands]
        axes = [axis for axis in axes if "nticks" in axis]
        for axis in axes:
            axis["range"] = min(other["range"] for other in axes)
            axis |= (
                {"tickvals": [10 ** (axis["range"][0] / 2)], "ticktext": ["EOS"]}
                if row == "eos"
                else {"nticks": 3}
            )
    for band, name in zip(bands, names, strict=True):
        title, *lines = (escape(line, quote=False) for part in name for line in wrap(part, 16))
        words = "<br>".join([f"<b>{title}</b>", *lines[:9]])
        top = band.rows["waveform"]
        _name(band, words, top, y=1, yanchor="top")
        on_a_phone = {"name": "narrow", "visible": False, "xanchor": "right", "yanchor": "top"}
        band.label(f"<b>{title}</b>", 1, 1, f"{top} domain", xref="paper", **on_a_phone)
        if parting is not None:
            band.upright(band.seconds(parting), None, EOS, "dot")
    if parting is not None:
        words = f"<b>▾ they part at frame {parting}</b>"
        bands[0].label(words, bands[0].seconds(parting), 1, "paper", yshift=36, xshift=-5)
    return _plot(_figure(bands, layout, legend=False))


def _stack(
    takes: Sequence[Judged], is_judged: bool, sizes: Mapping[str, tuple[int, int]], top: int
) -> tuple[list[Band], Spec]:
    rows = [*sizes.values()] * len(takes)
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
        axes = dict(zip(sizes, names[own], strict=True))
        band = Band(take, is_judged, axes, (domains[own][-1][0], domains[first][1]))
        drawn = band.draw()
        for (row, name), domain in zip(axes.items(), domains[own], strict=True):
            plain = {"domain": domain, "fixedrange": True, "showgrid": False, "zeroline": False}
            layout[_axis_key(name)] = plain | {"ticklabelstandoff": 4} | drawn.get(row, {})
        bands.append(band)
    whole = [0, max(band.seconds(band.frames + 0.3) for band in bands)]
    return bands, layout | {
        "height": total + top + 28,
        "margin": {"l": _LEFT, "r": 12, "t": top, "b": 28, "autoexpand": False},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "Inter, system-ui, sans-serif", "size": 11},
        "barmode": "overlay",
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1.04, "yanchor": "bottom"},
        "hovermode": "closest",
        "meta": {  # The page's scripts read this.
            "view": "judged" if is_judged else "off",
            "frameSeconds": bands[0].seconds(1),
            "audioSeconds": len(takes[0].audio) / SAMPLE_RATE,
            "whole": whole,
            "takes": str(hash(tuple(take.trace.ids for take in takes))),
            "margins": [_LEFT, _LEFT_ON_A_PHONE],
            "rowsInABand": len(sizes),
            "wordsRow": 1,
            "bands": [{"words": band.words, "cut": band.cut} for band in bands],
        },
        "xaxis": {
            "anchor": names[-1],
            "range": [*whole],
            "ticksuffix": " s",
            "gridcolor": GRID,
            "zeroline": False,
        },
    }


def _axis_key(name: str) -> str:
    return name.replace("y", "yaxis")


def _name(band: Band, text: str, axis: str, y: float = 0.5, **style: object) -> None:
    place = {"xref": "paper", "xshift": -_LEFT, "align": "left", "font": {"size": 12}}
    band.label(text, 0, y, f"{axis} domain", name="wide", **place, **style)


def _figure(bands: Sequence[Band], layout: Spec, legend: bool) -> Spec:
    traces = [{"showlegend": legend and "name" in t} | t for band in bands for t in band.traces]
    shapes = [shape for band in bands for shape in band.shapes]
    labels = [label for band in bands for label in band.labels]
    return {"data": traces, "layout": layout | {"shapes": shapes, "annotations": labels}}


def _plot(figure: Spec) -> PlotData:
    # A plotly Figure's checks would take ten times as long as the rest of a redraw.
    return PlotData(type="plotly", plot=to_json_plotly(figure))
