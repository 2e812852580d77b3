"""Accuracy against time."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from ._models import FAMILY, OURS

_MARKERS = "XsD^vP<>vsoPsD"
_LABELS = {"error": "mean error, %", "log_loss": "mean log loss"}


def plot(collections: Mapping[str, pd.DataFrame], file: Path) -> None:
    """Draw a column for each collection, of error and log loss against fit time."""
    figure = Figure(figsize=(3 + 3.6 * len(collections), 6), layout="constrained")
    axes = figure.subplots(2, len(collections), sharex="col", squeeze=False)
    models = dict.fromkeys(m for means in collections.values() for m in means["fit"])
    markers, handles = dict(zip(models, _MARKERS, strict=False)), {}
    for column, (name, means) in zip(axes.T, collections.items(), strict=True):
        for ax, metric in zip(column, _LABELS, strict=True):
            for model in means["fit"]:
                family = "C0" if model in FAMILY else "0.35"
                handles[model] = ax.scatter(
                    means["fit", model].sum(),
                    means[metric, model].mean(),
                    s=110 if model == OURS else 50,
                    marker=markers[model],
                    color="C1" if model.startswith(OURS) else family,
                    label=model,
                    zorder=2,
                )
            ax.set(xscale="log", ylabel=_LABELS[metric])
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
            ax.grid(color="0.9")
        column[0].set_title(f"{name}: {len(means)} data sets")
        column[1].set_xlabel("total fit time, CPU seconds")
    figure.legend(handles=handles.values(), loc="outside right center", frameon=False)
    file.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(file, dpi=100)
