"""The classifiers that are compared, each at its defaults and on one thread."""

import time
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    KBinsDiscretizer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

import sknbdiag

OURS, FOREST, LIGHTGBM, EBM = "WeightedGNB", "Random forest", "LightGBM", "EBM"
LOGISTIC = "Logistic regression"
FAMILY = ("NaiveBayes", "SymmetricGNB", "AsymmetricGNB", "TAN", "AODE", "WAODE", "HNB")
LOWER_ORDERS = {f"{OURS}(max_order={order})": order for order in (1, 2)}
MODELS = (
    *("CategoricalNB", *FAMILY, *LOWER_ORDERS, OURS),
    *(LOGISTIC, FOREST, LIGHTGBM),
)
#: On separable classes the EBM's early stopping never sets in, so a fit has a limit.
EBM_SECONDS = 90
_BINS = 10


def make(name: str) -> Any:
    """Return an unfitted model with whatever encoding it needs."""
    if name in LOWER_ORDERS:
        return sknbdiag.WeightedGNB(max_order=LOWER_ORDERS[name])
    if name in (*FAMILY, OURS):
        return getattr(sknbdiag, name)()
    if name == LIGHTGBM:
        return LGBMClassifier(n_jobs=1, random_state=0, verbose=-1)
    if name == EBM:
        from interpret.glassbox import ExplainableBoostingClassifier

        deadline = time.process_time() + EBM_SECONDS

        def give_up(*progress: Any) -> bool:
            if time.process_time() > deadline:
                raise TimeoutError
            return False

        return ExplainableBoostingClassifier(n_jobs=1, callback=give_up)
    ordinal = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    if name == FOREST:
        forest = RandomForestClassifier(random_state=0)
        return make_pipeline(_by_type(ordinal, "passthrough"), forest)
    if name == "CategoricalNB":
        codes = make_pipeline(ordinal, FunctionTransformer(lambda codes: codes + 1))
        bins = KBinsDiscretizer(_BINS, encode="ordinal")
        bins = make_pipeline(SimpleImputer(keep_empty_features=True), bins)
        return make_pipeline(_by_type(codes, bins), CategoricalNB())
    scaled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoding = _by_type(OneHotEncoder(handle_unknown="ignore"), scaled)
    return make_pipeline(encoding, LogisticRegression())


def _by_type(categories: Any, numbers: Any) -> Any:
    return make_column_transformer(
        (categories, make_column_selector(dtype_include="category")),
        (numbers, make_column_selector(dtype_include=np.number)),
    )
