"""The figures that Stephens et al. print."""

from pathlib import Path

import pandas as pd

#: Tables 6 and 7 as text with their marks, by measure and data set.
CELLS = pd.read_csv(
    Path(__file__).with_name("published.csv"), comment="#", index_col=[0, 1], dtype=str
)
VALUES = CELLS.apply(lambda column: column.str.rstrip("+*")).astype(float)
#: The five classifiers that are compared with naive Bayes.
ENHANCED = list(CELLS.columns[1:])
#: The last rows of Tables 6 and 7, in the order of `ENHANCED`.
WILCOXON = {
    "error": ("-2.35+", "-2.48+", "-3.43+", "-2.48+", "-2.37+"),
    "auc": ("-0.28", "-0.34", "-2.32+", "-1.65", "-1.41"),
}
AVERAGE = "Mean of the five"
#: Table 8, with Ionosphere and without.
CORRELATIONS = {
    "GNB_s": (-0.45, -0.65),
    "GNB_a": (-0.47, -0.68),
    "AODE": (-0.61, -0.77),
    "WAODE": (-0.53, -0.59),
    "HNB": (-0.52, -0.62),
    AVERAGE: (-0.54, -0.68),
}
#: The meta-prediction's error in percent, and its AUC.
META_PREDICTION = (17, 0.88)
