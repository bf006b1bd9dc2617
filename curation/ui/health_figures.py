"""The figures of the health page. Every point is a take, and carries its id so that the page can play and link it."""

import html
import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, repeat
from typing import NamedTuple

import numpy as np
import plotly.graph_objects as go

from curation.report.corpus_report import OUTLIER_METRICS_BY_FIELD, SpeakerReport, sample_evenly
from curation.ui.figures import (
    FAIL_COLOUR,
    PASS_COLOUR,
    WARNING_COLOUR,
    Figure,
    PlotlyAttributes,
    build_figure,
    build_neutral_band,
)
from curation.ui.i18n import Translator
from db.report import CorpusTake

_MAX_POINTS = 480  # Per figure. More points overlap, and are slow to draw.
_MAX_OUTLIERS = 10  # Per emotion and metric.
# The Okabe-Ito palette. Each emotion also has its own symbol.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999")
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "cross", "triangle-down")
_OUTLIER_MARKER = {"color": WARNING_COLOUR, "symbol": "circle-open-dot", "size": 12, "line_width": 2}


class _Point(NamedTuple):
    take_id: int
    x: float
    y: float


class _Series(NamedTuple):
    """How one emotion is drawn."""

    label: str
    marker: PlotlyAttributes


def build_health_figures(report: SpeakerReport, translator: Translator) -> dict[str, Figure]:
    translate = translator.translate
    series = {
        emotion: _Series(
            html.escape(emotion, quote=False) or translate("no emotion"),  # Plotly interprets some HTML in labels.
            {"color": colour, "symbol": symbol, "size": 7, "opacity": 0.75},
        )
        for emotion, colour, symbol in zip(report.takes_by_emotion, cycle(_COLOURS), cycle(_SYMBOLS))
    }
    band = build_neutral_band(report.section["neutral_band"])
    return {
        "cosine": _build_strip_plot(report, series, "cosine", translate("← farther from neutral"), _MAX_POINTS, band),
        "map": _build_delivery_map(report, series),
        "gate": _build_gate_plot(report, translator),
        "rough": _build_strip_plot(report, series, "rough", translate("rougher →"), _MAX_POINTS // 3),
        "room": _build_strip_plot(report, series, "room", translate("more echo →"), _MAX_POINTS // 3),
        "pace": _build_strip_plot(report, series, "pace", translate("syllables a second"), _MAX_POINTS // 3),
    }


def _build_strip_plot(
    report: SpeakerReport,
    series: Mapping[str, _Series],
    metric: str,
    title: str,
    max_points: int,
    shapes: Sequence[PlotlyAttributes] = (),
) -> Figure:
    """Plot `metric`, an attribute of `CorpusTake`, with one jittered row per emotion and the outliers circled."""
    traces, generator, outlier_ids = [], random.Random(0), _get_outlier_ids(report, metric)
    for row, (emotion, takes) in enumerate(report.takes_by_emotion.items()):
        inliers = [take for take in sample_evenly(takes, max_points // len(series) + 1) if take.id not in outlier_ids]
        jittered_rows = (row + generator.uniform(-0.25, 0.25) for _ in inliers)
        traces.append(_build_trace(_list_points(inliers, metric, jittered_rows), series[emotion].marker))
        if outliers := [take for take in takes if take.id in outlier_ids]:
            traces.append(_build_trace(_list_points(outliers, metric, repeat(row)), _OUTLIER_MARKER))
    y_axis = {
        "tickvals": list(range(len(series))),
        "ticktext": [label for label, _ in series.values()],
        "range": [len(series) - 0.5, -0.5],
    }
    return build_figure(traces, _compute_height(report), {"title": {"text": title}}, y_axis, shapes=shapes)


def _get_outlier_ids(report: SpeakerReport, metric: str) -> set[int]:
    take_ids = set()
    for style in report.section["emotions"]:
        outliers = [outlier for outlier in style["outliers"] if outlier["in"] == OUTLIER_METRICS_BY_FIELD.get(metric)]
        take_ids |= {outlier["take"] for outlier in outliers[:_MAX_OUTLIERS]}
    return take_ids


def _build_delivery_map(report: SpeakerReport, series: Mapping[str, _Series]) -> Figure:
    """Project the takes' delivery vectors onto their first two principal components."""
    all_vectors = np.array([vector for vectors in report.delivery_vectors.values() for vector in vectors.values()])
    traces, annotations = [], []
    if len(all_vectors) > 2:
        components = np.linalg.svd(all_vectors - all_vectors.mean(0), full_matrices=False)[2][:2].T
        for emotion, vectors in report.delivery_vectors.items():
            if not vectors:
                continue
            label, marker = series[emotion]
            coordinates = np.array([*vectors.values()]) @ components
            points = [_Point(take_id, x, y) for take_id, (x, y) in zip(vectors, coordinates.tolist(), strict=True)]
            traces.append(_build_trace(points, marker, label))
            median_x, median_y = np.median(coordinates, 0).tolist()
            annotations.append({"x": median_x, "y": median_y, "text": f"<b>{label}</b>", "showarrow": False})
    axis = {"showticklabels": False}
    return build_figure(traces, _compute_height(report), axis, axis, annotations=annotations)


def _build_gate_plot(report: SpeakerReport, translator: Translator) -> Figure:
    """Plot expression against match ratio, including failed takes. The page draws the gate's thresholds over it."""
    traces = []
    for passed, name, marker in (
        (True, translator.translate("pass"), {"color": PASS_COLOUR, "size": 6, "opacity": 0.7}),
        (False, translator.translate("fail"), {"color": FAIL_COLOUR, "symbol": "x", "opacity": 0.7}),
    ):
        takes = [take for take in report.gated_takes if take.passed == passed and take.expression is not None]
        sample_size = max(40, _MAX_POINTS * len(takes) // max(1, len(report.gated_takes)))
        points = [_Point(take.id, take.ratio, take.expression or 0.0) for take in sample_evenly(takes, sample_size)]
        traces.append(_build_trace(points, marker, name))
    return build_figure(
        traces,
        _compute_height(report),
        {"title": {"text": translator.translate("match with the script")}, "autorangeoptions": {"include": [0.6, 1]}},
        {"title": {"text": translator.translate("expression")}},
        showlegend=True,
        legend={"orientation": "h", "y": 1, "yanchor": "bottom"},
    )


def _compute_height(report: SpeakerReport) -> int:
    return 90 + max(170, 20 * len(report.takes_by_emotion))


def _list_points(takes: Sequence[CorpusTake], metric: str, y_values: Iterable[float]) -> list[_Point]:
    """Takes with no value for `metric` are omitted."""
    pairs = zip(takes, y_values, strict=False)
    return [_Point(take.id, x, y) for take, y in pairs if (x := getattr(take, metric)) is not None]


def _build_trace(points: Sequence[_Point], marker: PlotlyAttributes, name: str = "") -> go.Scatter:
    return go.Scatter(
        x=[round(point.x, 4) for point in points],
        y=[round(point.y, 4) for point in points],
        customdata=[point.take_id for point in points],
        mode="markers",
        marker=marker,
        name=name,
        hoverinfo="none",
    )
