"""Plotly figures. They set no text colour, which the page sets for its light or dark theme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import plotly.graph_objects as go

from curation.ui.i18n import Translator

PASS_COLOUR, FAIL_COLOUR, WARNING_COLOUR, GRID_COLOUR = "#0d9488", "#94a3b8", "#d97706", "rgba(148, 163, 184, 0.25)"
_TRANSPARENT = "rgba(0, 0, 0, 0)"
_FULL_HEIGHT = {"yref": "paper", "y0": 0, "y1": 1}

PlotlyAttributes = Mapping[str, object]


class Figure(TypedDict):
    """The arguments of `Plotly.react`."""

    data: list[PlotlyAttributes]
    layout: PlotlyAttributes


@dataclass(frozen=True)
class TakePoint:
    id: int
    cosine: float | None
    rank: int | None


def build_figure(
    traces: Sequence[go.Scatter], height: int, x_axis: PlotlyAttributes, y_axis: PlotlyAttributes, **attributes: object
) -> Figure:
    """`attributes` override the default layout."""
    axis_defaults = {"gridcolor": GRID_COLOUR, "zeroline": False, "fixedrange": True, "automargin": True}
    defaults = {
        "paper_bgcolor": _TRANSPARENT,
        "plot_bgcolor": _TRANSPARENT,
        "showlegend": False,
        "hovermode": "closest",
    }
    layout = go.Layout(
        defaults | attributes,
        height=height,
        margin={"l": 8, "r": 14, "t": 16, "b": 8},
        xaxis={**axis_defaults, **x_axis},
        yaxis={**axis_defaults, **y_axis},
    )
    return {"data": [trace.to_plotly_json() for trace in traces], "layout": layout.to_plotly_json()}


def build_neutral_band(band: Sequence[float] | None) -> list[PlotlyAttributes]:
    """Return the shapes that shade the cosine range of the neutral takes: one, or none without a `band`."""
    style = {"type": "rect", "fillcolor": GRID_COLOUR, "line_width": 0, "layer": "below"}
    return [{**style, **_FULL_HEIGHT, "x0": band[0], "x1": band[1]}] if band else []


def build_cosine_figure(
    takes: Sequence[TakePoint], band: Sequence[float] | None, anchor_cosine: float | None, translator: Translator
) -> Figure:
    """Plot each take's cosine to neutral. A take's row is its position in `takes`, which is also its shortcut key."""
    takes_by_row = {row: take for row, take in enumerate(takes, 1) if take.cosine is not None}
    ranks = [take.rank for take in takes_by_row.values()]
    trace = go.Scatter(
        x=[take.cosine for take in takes_by_row.values()],
        y=list(takes_by_row),
        customdata=[take.id for take in takes_by_row.values()],
        mode="markers",
        cliponaxis=False,
        marker={
            "size": [15 if rank == 1 else 9 for rank in ranks],
            "color": [PASS_COLOUR if rank else FAIL_COLOUR for rank in ranks],
            "symbol": ["star" if rank == 1 else "circle" if rank else "x" for rank in ranks],
        },
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    min_cosine = min(value for value in (*trace.x, band[0] if band else 1, anchor_cosine, 0.95) if value is not None)
    shapes, label_positions = build_neutral_band(band), {}
    if band:
        label_positions[translator.translate("neutral")] = sum(band) / 2
    if anchor_cosine:
        label_positions[translator.translate("anchor")] = anchor_cosine
        line = {"color": WARNING_COLOUR, "width": 1.5, "dash": "dash"}
        shapes.append({"type": "line", "line": line, **_FULL_HEIGHT, "x0": anchor_cosine, "x1": anchor_cosine})
    return build_figure(
        [trace],
        height=62 + 15 * max(4, min(12, len(takes))),
        x_axis={"range": [min_cosine - 0.15 * (1 - min_cosine), 1], "nticks": 5},
        y_axis={"range": [len(takes) + 0.6, 0.4], "dtick": 1 + len(takes) // 13, "tick0": 1},
        shapes=shapes,
        annotations=_build_top_labels(label_positions),
    )


def _build_top_labels(positions: Mapping[str, float]) -> list[PlotlyAttributes]:
    """A single label is centred. Two extend in opposite directions, so that they cannot overlap."""
    style = {"yref": "paper", "y": 1, "yanchor": "bottom", "showarrow": False, "borderpad": 0}
    return [
        {
            **style,
            "text": text,
            "x": x,
            "xanchor": "center" if len(positions) == 1 else "left" if x == max(positions.values()) else "right",
        }
        for text, x in positions.items()
    ]
