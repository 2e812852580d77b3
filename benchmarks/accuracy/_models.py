"""The classifiers that are compared, each on one thread."""

from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)

import sknbdiag
from sknbdiag._utils._typing import Ints

OURS, STOPPED, LIGHTGBM = "WeightedGNB", "LightGBM, stopped early", "LightGBM, defaults"
FOREST, LOGISTIC = "Random forest", "Logistic regression"
COUNT_BASED = (
    "NaiveBayes",
    "SymmetricGNB",
    "AsymmetricGNB",
    "TAN",
    "AODE",
    "WAODE",
    "HNB",
)
LOWER_ORDERS = {f"{OURS}(max_order={order})": order for order in (1, 2)}
PEERS = (STOPPED, LIGHTGBM, FOREST, LOGISTIC)
#: Run only on request, by the package that each needs.
SLOW_PEERS = {"CatBoost": "catboost", "t-boost": "t-boost", "EBM": "interpret-core"}
MODELS = (OURS, *PEERS, *LOWER_ORDERS, *COUNT_BASED)


class StoppedLightGBM:
    """LightGBM at rate 0.05, stopped on a fifth of the rows and refitted on all."""

    def fit(self, X: pd.DataFrame, y: Ints) -> Self:
        held = np.zeros(len(y), bool)
        for c in np.unique(y):  # every class keeps a row to train on
            held[np.flatnonzero(y == c)[2::5]] = True
        trial = self._model(2000).fit(
            X[~held],
            y[~held],
            eval_set=[(X[held], y[held])],
            callbacks=[lightgbm.early_stopping(50, verbose=False)],
        )
        model = self._model(trial.best_iteration_).fit(X, y)
        self.classes_, self.predict_proba = model.classes_, model.predict_proba
        return self

    @staticmethod
    def _model(n_trees: int) -> Any:
        return lightgbm.LGBMClassifier(
            n_estimators=n_trees,
            learning_rate=0.05,
            n_jobs=1,
            random_state=0,
            verbose=-1,
        )


def _with_text_categories(X: pd.DataFrame) -> pd.DataFrame:
    names = X.select_dtypes("category").columns
    return X.assign(**{n: X[n].astype(object).map(str).astype(object) for n in names})


def _slow_peer(name: str, X: pd.DataFrame) -> Any:
    categories = X.select_dtypes("category").columns.tolist()
    if name == "CatBoost":
        from catboost import CatBoostClassifier

        return CatBoostClassifier(
            cat_features=categories,
            thread_count=1,
            verbose=0,
            allow_writing_files=False,
        )
    if name == "EBM":
        from interpret.glassbox import ExplainableBoostingClassifier

        return ExplainableBoostingClassifier(outer_bags=2, n_jobs=1)
    from t_boost import TBoostClassifier

    return TBoostClassifier(categorical_features=categories or None, n_jobs=1)


def make(name: str, X: pd.DataFrame) -> Any:
    """Return an unfitted model for such a table, with whatever encoding it needs."""
    if name in LOWER_ORDERS:
        return sknbdiag.WeightedGNB(max_order=LOWER_ORDERS[name])
    if name in (*COUNT_BASED, OURS):
        return getattr(sknbdiag, name)()
    if name == STOPPED:
        return StoppedLightGBM()
    if name == LIGHTGBM:
        return lightgbm.LGBMClassifier(n_jobs=1, random_state=0, verbose=-1)
    if name in SLOW_PEERS:
        return make_pipeline(
            FunctionTransformer(_with_text_categories), _slow_peer(name, X)
        )
    ordinal = OrdinalEncoder(
        handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1
    )
    if name == FOREST:
        forest = RandomForestClassifier(random_state=0)
        return make_pipeline(_by_type(ordinal, "passthrough"), forest)
    scaled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoding = _by_type(OneHotEncoder(handle_unknown="ignore"), scaled)
    return make_pipeline(encoding, LogisticRegression())


def _by_type(categories: Any, numbers: Any) -> Any:
    return make_column_transformer(
        (categories, make_column_selector(dtype_include="category")),
        (numbers, make_column_selector(dtype_include=np.number)),
    )
