"""From each split's results to the quantities that the paper reports."""

import numpy as np
import pandas as pd
from scipy import stats

from .. import _datasets
from .._statistics import auc, leave_one_out_line
from ._published import AVERAGE, ENHANCED


def by_split(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return one measure with a row per data set and split, and a column per method."""
    rows = results[results["measure"] == measure]
    table = rows.pivot(index=["dataset", "split"], columns="method", values="value")
    return table.loc[rows["dataset"].unique(), rows["method"].unique()]


def means(results: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return one measure's mean over splits, by data set and method."""
    return by_split(results, measure).groupby("dataset", sort=False).mean()


def uci(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out the text sets, as the paper's Wilcoxon tests and Table 8 do."""
    return table[table.index.isin(_datasets.UCI)]


def relative_difference(errors: pd.DataFrame) -> pd.DataFrame:
    """Return each classifier's error in percent above naive Bayes's, and their mean."""
    naive = errors["NB"].where(errors["NB"] > 0)
    difference = 100 * (errors[ENHANCED].div(naive, axis=0) - 1)
    return difference.assign(**{AVERAGE: difference.mean(axis=1)})


def correlations(x: pd.Series, y: pd.Series) -> tuple[float, float]:
    """Return Pearson's r on the UCI sets, with Ionosphere and without."""
    points = uci(pd.DataFrame({"x": x, "y": y}).dropna())
    with_it, without = (
        stats.pearsonr(part["x"], part["y"]).statistic if len(part) > 2 else np.nan
        for part in (points, points.drop("Ionosphere", errors="ignore"))
    )
    return with_it, without


def meta_prediction(x: pd.Series, difference: pd.Series) -> tuple[float, float, float]:
    """Predict which data sets gain over naive Bayes, each from all the others.

    Return the error in percent, the AUC, and the error of always predicting a gain.
    """
    points = pd.DataFrame({"x": x, "y": difference}).dropna()
    if len(points) < 3:
        return np.nan, np.nan, np.nan
    predicted, gains = leave_one_out_line(points["x"], points["y"]), points["y"] < 0
    error = 100 * np.mean((predicted < 0) != gains)
    return error, auc(gains, -predicted), 100 * np.mean(~gains)
