"""This module builds the plotly specification of the spectrogram and the pitch over it."""

from __future__ import annotations

from base64 import b64encode

import numpy as np

from components.figures.take_rows import Band, Spec
from studio.audio import SAMPLE_RATE
from studio.audio.spectrogram import BAND_HZ, FINEST_HOP, RANGE_DB, Spectrogram

_SHADES = ("#0b0a1f", "#2c1160", "#721f81", "#c43c75", "#f9795d", "#fcf4b6")
_PITCH = "#5ff5e0"  # The picture under it is dark in both themes.
_TICKS_HZ = (1_000, 2_000, 4_000, 8_000)
_PITCH_AXIS = "y99"  # This is past the axes of the rows.


def draw_spectrogram(band: Band, seen: Spectrogram, layout: Spec) -> None:
    """Fill the band's spectrogram row, and add its axes to the layout."""
    axis = band.rows["spectrogram"]
    seconds = seen.seconds
    step = seen.hop / SAMPLE_RATE
    shades = (255 * (1 + seen.levels_db / RANGE_DB)).astype(np.uint8)
    packed = b64encode(shades.tobytes()).decode()
    band.traces.append(
        {
            "type": "heatmap",
            "yaxis": axis,
            "z": {"dtype": "u1", "shape": "{}, {}".format(*shades.shape), "bdata": packed},
            "x0": seconds[0],
            "dx": step,
            "zmin": 0,
            "zmax": 255,
            "zsmooth": "fast",
            "colorscale": [(n / (len(_SHADES) - 1), shade) for n, shade in enumerate(_SHADES)],
            "showscale": False,
            "hoverinfo": "skip",
        }
    )
    band.traces.append(
        {
            "type": "scatter",
            "yaxis": _PITCH_AXIS,
            "name": "pitch (Hz, at the right)",
            "x": seconds.round(3),
            "y": seen.pitch_hz.round(1),
            "mode": "markers",
            "marker": {"color": _PITCH, "size": 4},
            "hovertemplate": "%{y:.0f} Hz at %{x:.2f} s<extra></extra>",
        }
    )
    layout[axis.replace("y", "yaxis")] |= {
        "range": [-0.5, len(BAND_HZ) - 0.5],
        "tickvals": np.interp(_TICKS_HZ, BAND_HZ, range(len(BAND_HZ))),
        "ticktext": [f"{hz / 1000:g} kHz" for hz in _TICKS_HZ],
    }
    layout[_PITCH_AXIS.replace("y", "yaxis")] = {
        "overlaying": axis,
        "side": "right",
        "range": [0, 1.15 * np.nanmax([*seen.pitch_hz, 300])],
        "tickvals": [100, 200, 300, 400, 600, 800],
        "ticklabelposition": "inside",
        "fixedrange": True,
        "showgrid": False,
        "zeroline": False,
    }
    layout["meta"]["spectrogram"] = {
        "start": seconds[0] - step,
        "end": seconds[-1] + 2 * step,
        "isFinest": seen.hop == FINEST_HOP,
    }
