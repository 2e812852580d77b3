"""Write the page and its figures from the results."""

from collections.abc import Iterable
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd

from .. import _datasets
from .._pages import markdown_table
from .._statistics import significance_mark, wilcoxon_z
from . import _published
from ._figures import scatter
from ._published import AVERAGE, ENHANCED
from ._readings import READINGS
from ._run import MODELS, PREDICTOR
from ._summary import (
    by_split,
    correlations,
    means,
    meta_prediction,
    relative_difference,
    uci,
)

GNBS = ("GNB_s", "GNB_a")


def write_page(results: pd.DataFrame, facts: dict[str, str], folder: Path) -> Path:
    """Write ``tables.md`` and its figures under ``folder``, and return the page."""
    errors, predictors = means(results, "error"), means(results, "score_error")
    difference, predictor = relative_difference(errors), predictors[PREDICTOR]
    distances = means(results, "rank_distance")
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    scatter(
        {"Figure 8: mean of the five classifiers": (predictor, difference[AVERAGE])},
        "mean abs(ΔS_total) on the training rows",
    ).savefig(folder / "figures" / "tables-8.png")
    scatter(
        {f"Figure 9: {gnb}": (distances[gnb], difference[gnb]) for gnb in GNBS},
        "rank distance from naive Bayes, per training row",
    ).savefig(folder / "figures" / "tables-9.png")
    has_uci = len(uci(errors)) > 0
    nothing = "Not run: there is no UCI set among these results."
    template = Path(__file__).with_name("page.md").read_text(encoding="utf-8")
    text = Template(template).substitute(
        facts,
        splits=results["split"].nunique(),
        findings=_findings(errors, predictor) if has_uci else "",
        error=_comparison(results, "error"),
        auc=_comparison(results, "auc"),
        correlations=_table_8(predictor, difference),
        outlier=_outlier(predictor, difference[AVERAGE]),
        rank_correlations=_both(
            correlations(distances[g], difference[g])[0] for g in GNBS
        ),
        meta=_meta(predictor, difference[AVERAGE]),
        readings=_readings(results, predictor) if has_uci else nothing,
        predictors=_predictors(predictors, difference[AVERAGE]),
    )
    page = folder / "tables.md"
    page.write_text(text, encoding="utf-8")
    return page


def printed_tables(results: pd.DataFrame) -> str:
    """Return Tables 6 to 8 for a terminal, with the published figures in brackets."""
    parts = []
    for title, measure in ("6: error", "error"), ("7: AUC", "auc"):
        ours = means(results, measure)[_published.CELLS.columns]
        theirs = _published.VALUES.loc[measure].loc[ours.index]
        cells = ours.map(_number) + " (" + theirs.map(_number) + ")"
        table = cells.rename_axis(index=None, columns=None).to_string()
        parts.append(f"Table {title} in percent, ours (published)\n{table}\n")
    predictor = means(results, "score_error")[PREDICTOR]
    difference = relative_difference(means(results, "error"))
    parts.append("Table 8: correlation with Ionosphere / without, ours (published)")
    parts += [
        f"{method:18}{_both(correlations(predictor, difference[method]))} ({_both(r)})"
        for method, r in _published.CORRELATIONS.items()
    ]
    return "\n".join(parts) + "\n"


def _number(value: float, digits: int = 2) -> str:
    return "n/a" if np.isnan(value) else f"{value:.{digits}f}"


def _both(values: Iterable[float]) -> str:
    return " / ".join(map(_number, values))


def _findings(errors: pd.DataFrame, predictor: pd.Series) -> str:
    errors = uci(errors)
    published = _published.VALUES.loc["error"].loc[errors.index]
    rows, distances = [], {}
    for method, (estimator, options) in MODELS.items():
        arguments = ", ".join(f'{name}="{value}"' for name, value in options.items())
        beside, column = ["", ""], method.removesuffix(" Laplace")
        if column in published:
            distances[method] = (errors[method] - published[column]).abs().mean()
            beside = [_number(published[column].mean()), _number(distances[method])]
        z = _wilcoxon(errors["NB"] - errors[method]) if method != "NB" else ""
        code = f"`{estimator.__name__}({arguments})`"
        rows.append([method, code, _number(errors[method].mean()), *beside, z])
    header = ["Column", "Estimator", "Ours", "Published", "Distance", "z against NB"]
    r, _ = correlations(predictor, relative_difference(errors)[AVERAGE])
    printed, _ = _published.CORRELATIONS[AVERAGE]
    return (
        f"The table gives the mean error in percent over {len(errors)} UCI sets. "
        '"Distance" is the mean absolute difference from the published errors, set by '
        "set, and `+` marks a significant gain over naive Bayes (NB). NB leaves little "
        f"open to interpretation, so its distance of {_number(distances['NB'])} is the "
        "noise that other splits and bins bring.\n\n"
        f"{markdown_table(header, rows)}\n\n"
        "GNB_s and GNB_a are the symmetric and asymmetric generalized naive Bayes, "
        "read literally. The authors say both that they used Weka's Laplace smoothing "
        'and that it adds ½, though Weka adds 1. The "Laplace" columns add 1, and '
        "give GNB_a one matching for all classes. That reading was picked after "
        "[comparing several](#other-readings-of-section-9) with the published errors, "
        "so its agreement is not an independent test.\n\n"
        f"The authors' predictor of the gain over NB has a correlation of {_number(r)} "
        f"here, against the published {printed} ([Table 8]"
        "(#table-8-does-the-score-error-predict-the-gain))."
    )


def _wilcoxon(gains: pd.Series) -> str:
    z, mark = wilcoxon_z(gains.dropna())
    return f"{z:.2f}{mark}"


def _comparison(results: pd.DataFrame, measure: str) -> str:
    """Return Table 6 or 7."""
    table = by_split(results, measure)[list(MODELS)]
    gains = table.sub(table["NB"], axis=0) * (-1 if measure == "error" else 1)
    published = _published.CELLS.loc[measure].fillna("?")

    def row(title: str, ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
        cells = [
            ours.get(m, "") + (f" ({theirs[m]})" if m in theirs else "") for m in MODELS
        ]
        return [title, *(cell.strip().replace("*", r"\*") for cell in cells)]

    rows = []
    for name in published.index:
        ours = {"NB": "not run"}
        if name in table.index:
            ours = {
                method: f"{_number(values.mean())}±{_number(values.std(), 1)}"
                + significance_mark(gains.loc[name, method])
                for method, values in table.loc[name].items()
            }
        title = f"{name}, rebuilt" if name in _datasets.TEXT else name
        rows.append(row(title, ours, published.loc[name].to_dict()))
    mean, mean_gain = (uci(t.groupby("dataset").mean()) for t in (table, gains))
    if len(mean):
        theirs = _published.VALUES.loc[measure].loc[mean.index].mean(skipna=False)
        ours = mean.mean().map(_number).to_dict()
        rows.append(row("**Mean**", ours, theirs.dropna().map(_number).to_dict()))
        ours = {m: _wilcoxon(mean_gain[m]) for m in MODELS if m != "NB"}
        printed = dict(zip(ENHANCED, _published.WILCOXON[measure], strict=True))
        rows.append(row("**z**", ours, printed))
    return markdown_table(["Data set", *MODELS], rows)


def _table_8(predictor: pd.Series, difference: pd.DataFrame) -> str:
    printed_errors = relative_difference(_published.VALUES.loc["error"])
    rows = [
        [
            method,
            _both(correlations(predictor, difference[method])),
            _both(published),
            _both(correlations(predictor, printed_errors[method])),
        ]
        for method, published in _published.CORRELATIONS.items()
    ]
    header = [
        "With Ionosphere / without",
        "Ours",
        "Published",
        "Our predictor, the published errors",
    ]
    return markdown_table(header, rows)


def _outlier(predictor: pd.Series, difference: pd.Series) -> str:
    name = str(predictor.idxmax())
    r, _ = correlations(predictor.drop(name), difference)
    return (
        f"The published outlier is Ionosphere. Here the largest score error is "
        f"{name}'s, and leaving that set out, a choice made after seeing the plot, "
        f"gives r = {_number(r)}."
    )


def _meta(predictor: pd.Series, difference: pd.Series) -> str:
    error, auc, always = meta_prediction(predictor, difference)
    printed = relative_difference(_published.VALUES.loc["error"])[AVERAGE]
    rows = [
        ["Ours", len(predictor), _number(error, 0), _number(auc), _number(always, 0)],
        [
            "Published",
            len(printed),
            *_published.META_PREDICTION,
            f"{100 * (printed >= 0).mean():.0f}, from Table 6",
        ],
    ]
    header = ["", "Sets", "Error (%)", "AUC", "Error of always predicting a gain (%)"]
    return markdown_table(header, rows)


def _readings(results: pd.DataFrame, predictor: pd.Series) -> str:
    errors, aucs = uci(means(results, "error")), uci(means(results, "auc"))
    published = _published.VALUES.loc["error"].loc[errors.index]
    published_auc = _published.VALUES.loc["auc"].loc[errors.index]
    rows = [
        [
            "*Published*",
            _number(published["NB"].mean()),
            _both(published[gnb].mean() for gnb in GNBS),
            "",
            _both(published_auc[gnb].mean() for gnb in GNBS),
            _both(_published.CORRELATIONS[gnb][0] for gnb in GNBS),
        ]
    ]
    for name in READINGS:
        naive = errors[f"NB: {name}"]
        ours = {gnb: errors[f"{gnb}: {name}"] for gnb in GNBS}
        rows.append(
            [
                name,
                _number(naive.mean()),
                _both(ours[gnb].mean() for gnb in GNBS),
                _both((ours[gnb] - published[gnb]).abs().mean() for gnb in GNBS),
                _both(aucs[f"{gnb}: {name}"].mean() for gnb in GNBS),
                _both(
                    correlations(predictor, ours[gnb] / naive.where(naive > 0))[0]
                    for gnb in GNBS
                ),
            ]
        )
    header = ["Reading", "NB error", "Error", "Distance", "AUC", "r"]
    closest = min(
        READINGS,
        key=lambda name: sum(
            (errors[f"{gnb}: {name}"] - published[gnb]).abs().mean() for gnb in GNBS
        ),
    )
    return f'{markdown_table(header, rows)}\n\nThe closest reading is "{closest}".'


def _predictors(predictors: pd.DataFrame, difference: pd.Series) -> str:
    rows = [["*Published*", _both(_published.CORRELATIONS[AVERAGE])]]
    rows += [
        [name, _both(correlations(x, difference))] for name, x in predictors.items()
    ]
    return markdown_table(["Predictor", "r with Ionosphere / without"], rows)
