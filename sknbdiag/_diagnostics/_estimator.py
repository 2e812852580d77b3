"""The public face of the diagnostics."""

from dataclasses import asdict, replace
from os import PathLike
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Settings, TableEstimator
from .._counts._budget import Budget
from .._encoding._encoder import Encoder
from .._encoding._input import read_input
from .._encoding._output import assemble_codes, assemble_rows
from .._encoding._plan import column_position
from .._models._evidence import Evidence
from .._models._gnb_scorer import AsymmetricScorer, GNBScorer, SymmetricScorer
from .._models._left_out import left_out_parts
from .._models._tally import Tally, pair_coverage, tally_rows, warn_of_coverage
from .._parameters import GIB, NONE, check_parameters, either, integer
from .._persistence import State
from .._typing import Array, Table
from ._candidates import WEIGHTED, candidate_names, model_class
from ._findings import Findings, candidate_scorers, give_verdict, investigate
from ._merge import Merger
from ._row_errors import SUMMARIES, RowErrors
from ._sample import Rows, draw_sample, most_features
from ._tables import features_table, schemata_table
from ._verdict import Verdict

#: Bytes a cell for each class, and besides, with every candidate's tables at once.
_PAIR_BYTES = (128, 96)


class DependencyDiagnostics(TransformerMixin, TableEstimator):
    """Is naive Bayes good enough, which dependencies hurt it, and what repairs it.

    ``fit`` counts the table once. Every candidate's out-of-sample score and every
    pair's harm then follow by subtracting one row at a time from those counts. Bins,
    TAN's root, and the parent weights of WAODE and HNB stay as all rows set them.

    Parameters
    ----------
    categorical_features, n_bins, binning, missing, min_frequency
        The encoding; see `Discretizer`.
    alpha, class_prior, min_epsilon, smoothing, significance_test
        The models' settings; see `SymmetricGNB`.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention. Results do not depend on it.
    max_memory : int, default=2**30
        Bytes for pair tables. Levels that do not fit stay naive, with a warning.
    subsample : int or None, default=10_000
        The most rows to leave out in turn. Rare classes are sampled more densely,
        and very wide tables more thinly. None takes every row.
    random_state : int, RandomState or None, default=0
        Seeds that sample.
    symmetric : bool, default=True
        Whether per-row figures use the pairs of `SymmetricGNB` or `AsymmetricGNB`.
    output : {"errors", "merged"}, default="errors"
        What `transform` gives.
    scoring : str or None, default=None
        "accuracy", "neg_log_loss", "roc_auc" or "average_precision". None is
        accuracy, or log loss when one class has over 90% of the rows.
    candidates : list of classes or their names, default=None
        The models that the verdict weighs beside `NaiveBayes`. None is all that come
        from counts. `WeightedGNB` costs six fits. An empty list skips the verdict.

    Attributes
    ----------
    verdict_ : Verdict or None
        ``adequate``, ``recommended``, ``scoring``, ``scores``, ``errors``,
        ``log_losses``, ``intervals`` and ``baseline``. Print it for plain words.
    pairs_ : dict of ndarray
        A line per feature pair, most harmful first: ``feature_a``, ``feature_b``,
        ``gain`` (the leave-one-out log loss that joining it recovers), ``cmi``,
        ``information_loss``, ``d2``, ``mean_score_error``, ``cancellation``,
        ``max_epsilon``, ``p_value`` and ``q_value``.
    features_ : dict of ndarray
        A line per ``feature``: ``entropy``, H(X|C), and ``information``, I(X;C).
    mean_score_error_ : float
        The mean of abs(ΔS_total), equation 3.14, over the training rows.
    pair_coverage_ : dict of ndarray
        For each ``feature``, its ``levels`` and how many are ``paired_levels``.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    Examples
    --------
    >>> import numpy as np
    >>> from sknbdiag import DependencyDiagnostics
    >>> X = np.random.default_rng(0).integers(2, size=(400, 4))
    >>> diagnostics = DependencyDiagnostics().fit(X, X[:, 1] ^ X[:, 3])
    >>> diagnostics.verdict_.adequate, diagnostics.recommend()
    (False, SymmetricGNB())
    >>> diagnostics.pairs_["feature_a"][0], diagnostics.pairs_["feature_b"][0]
    ('x1', 'x3')
    """

    _rebuilt = (
        *TableEstimator._rebuilt,
        *("_gnb", "_findings", "_merger", "classes_", "verdict_", "pairs_"),
        *("features_", "mean_score_error_", "pair_coverage_"),
    )

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        n_bins: int = 10,
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float = 1.0,
        min_frequency: float | None = None,
        class_prior: Any = None,
        n_jobs: int | None = None,
        max_memory: float = GIB,
        subsample: int | None = 10_000,
        random_state: Any = 0,
        min_epsilon: float = 2.0,
        smoothing: str = "shrink",
        significance_test: str = "normal",
        symmetric: bool = True,
        output: str = "errors",
        scoring: str | None = None,
        candidates: Any = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.alpha = alpha
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.subsample = subsample
        self.random_state = random_state
        self.min_epsilon = min_epsilon
        self.smoothing = smoothing
        self.significance_test = significance_test
        self.symmetric = symmetric
        self.output = output
        self.scoring = scoring
        self.candidates = candidates

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _checked_settings(self) -> Settings:
        settings = super()._checked_settings()
        return {**settings, "candidates": candidate_names(self.candidates)}

    def _budget(
        self, settings: Settings, encoder: Encoder, n_classes: int, n_rows: int
    ) -> Budget:
        most = most_features(settings["subsample"], n_rows)
        return Budget(settings["max_memory"], n_classes, *_PAIR_BYTES, most)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Count the table, rank its pairs and give the verdict.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame or dict of columns.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Frequencies: a weight of 3 counts as three rows.

        Returns
        -------
        self
        """
        settings, table = self._checked_settings(), read_input(X)
        target = self._read_target(table, y, sample_weight)
        encoder = self._fit_encoder(settings, table, target)
        budget = self._budget(settings, encoder, len(target.classes), table.shape[0])
        tally = tally_rows(encoder, table, target, budget, self.n_jobs)
        warn_of_coverage(type(self).__name__, tally)
        self._investigate(settings, tally, Rows.whole(table, target))
        return self

    def _investigate(self, settings: Settings, tally: Tally, rows: Rows) -> None:
        gnb = _gnb_scorer(settings, tally)
        wanted = WEIGHTED in settings["candidates"]
        weighted = _configured(WEIGHTED, settings) if wanted else None
        findings = investigate(gnb, tally.encoder, rows, weighted, self.n_jobs)
        self._adopt(gnb, tally, rows.target.classes, findings)

    def _adopt(
        self, gnb: GNBScorer, tally: Tally, classes: Array, findings: Findings
    ) -> None:
        evidence, encoder = gnb.evidence, tally.encoder
        gnb.release()
        self._gnb, self._findings, self.classes_ = gnb, findings, classes
        self._merger = Merger(evidence, encoder, findings.merges)
        self._set_encoder(evidence.settings, encoder)
        self.verdict_, self.pairs_ = findings.verdict, findings.pairs
        self.mean_score_error_ = findings.mean_score_error
        self.features_ = features_table(evidence, encoder)
        self.pair_coverage_ = pair_coverage(tally)

    def transform(self, X: Any) -> Any:
        """Return each row's errors, or its codes with the harmful pairs joined.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_outputs)
            With ``output="errors"``, floats: each class's naive log posterior, each
            class's correction, ``score_error`` (ΔS_total), ``abs_score_error``
            (|ΔS_total|), ``cancellation`` and ``flipped``. With ``"merged"``, integer
            codes that training has seen, sparse when ``X`` is.
        """
        table = self._read_fitted(X)
        encode = self._encoder.bind(table)
        if self._settings["output"] == "merged":
            zeros = self._merger(self._encoder.zero_levels[None])[0]
            return assemble_codes(
                table,
                lambda rows: self._merger(encode(rows).dense()),
                zeros,
                self.n_jobs,
            )
        return assemble_rows(
            lambda rows: RowErrors.of_new_rows(self._gnb, encode(rows)).columns(),
            table.blocks(self._gnb.block_width() * len(self.classes_)),
            self.n_jobs,
        )

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """Fit, and transform the training rows without leaking their labels.

        With ``output="errors"``, each row gets the values that a fit without it
        would give, so the result differs from ``fit(X, y).transform(X)``.
        """
        table = read_input(X)
        self.fit(table, y, sample_weight)
        if self._settings["output"] == "merged":
            return self.transform(X)
        target = self._read_target(table, y, sample_weight)
        encode, gnb = self._encoder.bind(table), self._gnb

        def columns(run: slice) -> Array:
            parts = left_out_parts(gnb.evidence, encode(run), target, run)
            return np.vstack(
                [RowErrors.of_left_out(gnb, r).columns() for _, r in parts]
            )

        errors = assemble_rows(columns, table.blocks(table.shape[1]), self.n_jobs)
        gnb.release()
        return errors

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of `transform`'s columns. A joined one is ``"a & b"``."""
        names = self._input_names(input_features)
        if self._settings["output"] == "merged":
            return self._merger.names(names)
        kinds = "log_posterior", "correction"
        by_class = [f"{kind}_{label}" for kind in kinds for label in self.classes_]
        return np.array([*by_class, *SUMMARIES], dtype=object)

    def schemata(self, top: int | None = 20, *, pair: Any = None) -> Table:
        """Return the value pairs that are furthest from independence.

        Parameters
        ----------
        top : int or None, default=20
            The number of lines; None for all.
        pair : two column names or indices, default=None
            Only the value pairs of these features.

        Returns
        -------
        dict of ndarray
            A line per value pair and class, by falling abs(ε): ``feature_a``,
            ``value_a``, ``feature_b``, ``value_b``, ``class``, ``count``, ``expected``
            (under independence), ``likelihood_error`` (δ), ``relative_error`` (Δ_c),
            ``score_error`` (δ_s, smoothed as in the models) and ``epsilon`` (ε).
        """
        check_is_fitted(self)
        check_parameters("schemata", {"top": top}, {"top": either(NONE, integer(0))})
        evidence, positions = self._gnb.evidence, None
        if pair is not None:
            names = self._encoder.given_names
            columns = [] if isinstance(pair, str) else list(pair)
            found = [
                column_position(c, self.n_features_in_, names, "pair") for c in columns
            ]
            paired = evidence.layout.features.tolist()
            if len(found) != 2 or len(set(found) & set(paired)) != 2:
                raise ValueError(
                    f"pair must be two different features of pairs_. Got {pair!r}."
                )
            positions = paired.index(found[0]), paired.index(found[1])
        return schemata_table(evidence, self._encoder, self.classes_, top, positions)

    def evaluate(self, X: Any, y: Any, sample_weight: Any = None) -> Verdict:
        """Give the verdict on held-out rows, from the models of the training rows.

        Use it for data with time order or repeated subjects, where leave-one-out is
        optimistic. ``verdict_`` does not change.

        Parameters
        ----------
        X, y, sample_weight
            Rows that ``fit`` did not see, as for `fit`.

        Returns
        -------
        Verdict
        """
        self._require_verdict()
        table = self._read_fitted(X)
        target = self._read_target(table, y, sample_weight, self.classes_)
        if target.weights is not None:
            self._check_weight(
                target.weights.sum(), int(np.count_nonzero(target.weights))
            )
        rows, _ = draw_sample(Rows.whole(table, target), np.inf, 0)
        evidence, encode = self._gnb.evidence, self._encoder.bind(rows.table)
        log_scores = {
            name: assemble_rows(
                lambda run, scorer=scorer: scorer.log_scores(encode(run)),  # type: ignore[misc]
                rows.table.blocks(scorer.block_width()),
                self.n_jobs,
            )
            for name, scorer in candidate_scorers(evidence, self._gnb).items()
        }
        self._gnb.release()
        if (weighted := self._findings.weighted) is not None:
            same_names = replace(rows.table, given_names=self._encoder.given_names)
            log_scores[WEIGHTED] = weighted.predict_joint_log_proba(same_names)
        return give_verdict(evidence, self._findings, log_scores, rows)

    def recommend(self) -> Any:
        """Return the recommended classifier, unfitted and with these parameters."""
        return _configured(self._require_verdict().recommended, self._settings)

    def to_html(self, path: str | PathLike[str] | None = None) -> str:
        """Return the report: one HTML page, with no scripts and no outside files.

        A notebook shows the same report for a fitted object.

        Parameters
        ----------
        path : str or path-like, default=None
            A file to write the page to as well, in UTF-8.

        Returns
        -------
        str
        """
        from .._report._page import page

        return page(self, path)

    @property
    def _repr_html_(self) -> Any:
        from .._report._page import fragment

        diagram = super()._repr_html_  # An AttributeError under display="text".
        return (lambda: fragment(self)) if self.__sklearn_is_fitted__() else diagram

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}

    def _require_verdict(self) -> Verdict:
        check_is_fitted(self)
        if self.verdict_ is None:
            raise ValueError("There is no verdict, as candidates was empty in fit.")
        return self.verdict_

    def _export(self) -> State:
        verdict = self._findings.verdict
        return super()._export() | {
            "classes": self.classes_,
            "counts": self._gnb.evidence.counts.export(),
            "findings": vars(self._findings) | {"verdict": verdict and asdict(verdict)},
        }

    def _restore(self, state: State) -> None:
        tally, verdict = Tally.restore(state), state["findings"]["verdict"]
        findings = Findings(
            **state["findings"] | {"verdict": verdict and Verdict(**verdict)}
        )
        self._adopt(
            _gnb_scorer(state["settings"], tally), tally, state["classes"], findings
        )


def _gnb_scorer(settings: Settings, tally: Tally) -> GNBScorer:
    kind = SymmetricScorer if settings["symmetric"] else AsymmetricScorer
    return kind(Evidence(tally.counts, tally.encoder, settings))


def _configured(name: str, settings: Settings) -> Any:
    """Return a classifier with the parameters that the user set."""
    model, defaults = model_class(name)(), DependencyDiagnostics().get_params()
    shared = model.get_params().keys() & defaults.keys() - {"subsample"}
    chosen = {
        key: settings[key]
        for key in shared
        if repr(settings[key]) != repr(defaults[key])
    }
    return clone(model.set_params(**chosen))
