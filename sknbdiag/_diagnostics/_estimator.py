"""The public class, `DependencyDiagnostics`.

It reads and checks the user's arguments, and holds one `Analysis`. The work of each
method is done in the module that the method calls.
"""

from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import TableEstimator
from .._columns._embeddings import remembering_vectors
from .._columns._input import Input, named, read_input
from .._columns._target import read_groups
from .._counts._sampling import Sample
from .._counts._training_set import Passed, TrainingSet
from .._utils._parameters import GIB, NONE, check_parameter, either, integer
from .._utils._typing import State, Strings, Table
from ._analysis import Analysis, analyse, evaluate
from ._parameters import DiagnosticsParameters
from ._records import Findings
from ._shown import report_details
from ._state import analysis_from, analysis_state
from ._verdict import GUESS, Verdict
from .candidates._costs import guessing_model, with_costs
from .candidates._pipelines import as_documents
from .cross_validation._splits import Data, frequency_scale
from .transformer._errors import cross_fitted_columns, error_columns, error_names


class DependencyDiagnostics(TransformerMixin, TableEstimator[DiagnosticsParameters]):
    """Is naive Bayes good enough, why not, and what repairs it.

    The naive Bayes in question is the *baseline*. Every candidate is scored on the same
    folds, and compared with the baseline row by row. The parameters from
    ``categorical_features`` to ``significance_test`` are also those of the candidates
    that are given by name, and of `recommend`'s result.

    Parameters
    ----------
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Columns that are categories whatever they hold, by names, indices or a mask.
        The others are read by their type and by what they tell; see ``columns_``.
    text_features : "auto", array-like or None, default="auto"
        The columns whose words are read, by names, indices or a mask. "auto" takes
        sentences, and other strings whose words predict the class. ``X`` may also be
        one sequence of strings.
    text_encoder : callable, object with ``encode``, str, path or None, default=None
        A pretrained encoder, as in `WeightedGNB`. It adds one candidate and one last
        repair, and the verdict says whether it is worth using. Each distinct text is
        encoded once.
    n_bins : "auto" or int, default="auto"
        The most bins of a column. "auto" is deciles with finer bins in the tails, and
        a level for each value where the labels show whole numbers to be codes.
        It leaves `WeightedGNB` its own finer bins.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or is ignored.
    alpha : "auto" or float, default="auto"
        Additive smoothing. "auto" shares a cell's pseudo-counts among the classes as
        the rows are shared. A number is Laplace's, the same for every class.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    class_prior : "uniform", array-like or None, default=None
        Probabilities in the order of ``classes_``. None follows the training rows.
    class_weight : "balanced", dict or None, default=None
        Multiplies each class's prior in every model. "balanced" divides by the classes'
        shares. A class that a dict leaves out has weight 1. The verdict's metrics weigh
        the rows in the same way.
    costs : dict, array-like or None, default=None
        By class, the cost of missing one of its rows (1 if left out); or a (true,
        predicted) matrix in the order of ``classes_``. The candidates decide by them,
        the default metric is the mean cost, and `recommend` carries them. An
        ``estimator`` is judged as it is, and again as it would decide by them.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention. Results do not depend on it. Folds
        run side by side if they fit ``max_memory`` together, and on processes under
        ``joblib.parallel_config("loky")``.
    max_memory : int, default=2**30
        Bytes for pair tables. Levels that do not fit stay naive, with a warning.
    subsample : int or None, default=10_000
        The most rows that are scored; the models still train on all the others. Rare
        classes are sampled more densely, and very wide tables more thinly. None scores
        every row.
    random_state : int, RandomState or None, default=0
        Seeds the default folds and that sample.
    min_epsilon : float, default=2.0
        The GNBs and the per-row figures join a value pair when its abs(ε), equation
        9.1, exceeds this.
    smoothing : {"shrink", "laplace", "paper"}, default="shrink"
        How they and ``pairs_`` estimate a value pair. "shrink" pulls it toward
        independence, and "laplace" toward uniform. "paper" adds a half to every count.
    significance_test : {"normal", "exact"}, default="normal"
        ε itself, or the binomial p-value as a z, which suits small samples.
    symmetric : bool, default=True
        Whether per-row figures use the pairs of `SymmetricGNB` or `AsymmetricGNB`.
    output : {"errors", "merged"}, default="errors"
        What `transform` gives.
    scoring : str, scorer or None, default=None
        "accuracy", "balanced_accuracy", "f1", "matthews_corrcoef", "neg_log_loss",
        "neg_brier_score", "roc_auc" or "average_precision"; or, more slowly, any other
        name or scorer that ``cross_val_score`` takes. None is accuracy, or log loss
        when one class has over 90% of the rows, or the mean cost under ``costs``. With
        two classes, no ``costs`` and a metric of decisions such as F1, the candidates
        that are given by name are judged at their best thresholds, out of sample.
    pos_label : label or None, default=None
        The class that "average_precision", "f1", "precision", "recall" and "jaccard"
        score. Of two classes, None is 1 or True if that is a label, and otherwise the
        rarer. With more, None takes the mean over the classes.
    candidates : "all", list or None, default="all"
        The models that the verdict compares. "all" or None is all of this package's,
        and shows ``GaussianNB`` or ``MultinomialNB`` too where the table suits them. A
        list holds this package's classes or their names, or any classifiers with
        ``predict_proba``, bare or as ``(name, classifier)``. It is quicker without
        `WeightedGNB`, but then says nothing of that model. An empty list skips the
        verdict.
    estimator : naive Bayes, Pipeline or None, default=None
        The baseline: `NaiveBayes`, or scikit-learn's ``GaussianNB``,
        ``MultinomialNB``, ``ComplementNB``, ``BernoulliNB`` or ``CategoricalNB``, with
        its parameters. None is `NaiveBayes` with the parameters above. A ``Pipeline``
        that ends in one is refitted in each fold, and goes by its last step's class.
        ``X`` is then what the pipeline takes, and so it is for `recommend`'s result.
    cv : int, splitter, iterable or None, default=None
        As in ``cross_val_score``; only rows in a test fold are scored. None is
        five stratified folds, repeated on small tables, in which duplicates of a row
        stay together. Given ``groups``, it is five folds of whole groups.

    Attributes
    ----------
    verdict_ : Verdict or None
        ``adequate``, ``recommended``, ``cautions``, ``scoring``, ``scores``,
        ``errors``, ``log_losses``, ``intervals``, ``baseline`` and ``pos_label``. Print
        it for plain words.
    causes_ : dict of ndarray
        A row per step of a sequence of repairs, each scored out of sample. ``cause`` is
        "calibration", "redundancy" and, if `WeightedGNB` is a candidate, "shape",
        "pairs" and "triples"; and under ``text_encoder``, "meaning". ``score`` and
        ``log_loss`` are those after the step. ``gain`` is the score less the one
        before, with a 95% interval from ``low`` to ``high``, so the gains add up.
        ``fix`` is the code of the step's repair.
    robustness_ : dict of ndarray
        The recommended model's ``score`` under each ``check`` that applies, beside its
        ordinary cross-validated score, the ``baseline``. "later rows" holds out the
        latest fifth by a date or a serial number. "new values" holds out whole values
        of a long-tailed ``column``, and "new texts" whole clusters of near duplicates.
    thresholds_ : dict of ndarray
        With two classes, what the recommended model gives out of sample if it flags the
        rows whose probability of the positive class reaches a ``threshold``: the share
        ``flagged``, ``precision``, ``recall`` and, under ``costs``, the mean ``cost``.
    abstention_ : dict of ndarray
        What it gives if it decides only the rows whose top probability reaches a
        ``confidence``: their share, ``coverage``, and the ``accuracy`` of their most
        probable classes. Both tables end where fewer than ten rows are left.
    label_issues_ : dict of ndarray
        Up to 1,000 rows whose ``label`` that model confidently doubts, the most
        doubtful first: the ``row`` (a position in ``X``), the ``predicted`` class, and
        the ``probability`` of the given label. Only scored rows are checked, so pass
        ``subsample=None`` for a table of over 10,000. It is empty on Dask.
    redundancies_ : dict of ndarray
        A row per group of ``features`` that repeat one another's evidence, the
        costliest first: its ``size``, the ``copies`` of one feature that it counts as,
        the log loss that weighting it recovers (``gain``), and the ``values`` that
        carry most of the repetition.
    pairs_ : dict of ndarray
        A row per feature pair, most harmful first: ``feature_a``, ``feature_b``,
        ``gain`` (the leave-one-out log loss that joining it recovers), ``cmi``,
        ``information_loss``, ``d2``, ``mean_score_error``, ``cancellation``,
        ``max_epsilon``, ``p_value`` and ``q_value``.
    features_ : dict of ndarray
        A row per ``feature``: ``entropy``, H(X|C), ``information``, I(X;C), and
        ``adjusted_information``, which is that less its mean on shuffled labels.
    mean_score_error_ : float
        The mean of abs(ΔS_total), equation 3.14, over the training rows.
    pair_coverage_ : dict of ndarray
        For each ``feature``, its ``levels`` and how many are ``paired_levels``.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    columns_ : dict of ndarray of shape (n_features,)
        Each ``column`` of ``X``, what it is ``read_as``, and the ``reason``.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    See Also
    --------
    WeightedGNB : The repair that is most often recommended.
    sknbdiag.plot.causes : Draws ``causes_``.
    sknbdiag.dask.fit : Fits on a table that is larger than memory.

    Examples
    --------
    >>> import numpy as np
    >>> from sknbdiag import DependencyDiagnostics
    >>> rng = np.random.default_rng(0)
    >>> X = rng.integers(2, size=(2000, 4))
    >>> y = X[:, 1] ^ X[:, 3] ^ (rng.random(2000) < 0.1)
    >>> diagnostics = DependencyDiagnostics().fit(X, y)
    >>> diagnostics.verdict_.adequate, diagnostics.recommend()
    (False, SymmetricGNB())
    >>> diagnostics.pairs_["feature_a"][0], diagnostics.pairs_["feature_b"][0]
    ('x1', 'x3')
    """

    # Groups that are routed to a splitter come here too, with no request needed.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _parameters_type = DiagnosticsParameters
    _rebuilt = (
        *TableEstimator._rebuilt,
        "_analysis",
        "classes_",
        "verdict_",
        "causes_",
        "redundancies_",
        "robustness_",
        "thresholds_",
        "abstention_",
        "label_issues_",
        "pairs_",
        "features_",
        "mean_score_error_",
        "pair_coverage_",
    )

    def __init__(
        self,
        *,
        categorical_features: Any = "from_dtype",
        text_features: Any = "auto",
        text_encoder: Any = None,
        n_bins: int | str = "auto",
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float | str = "auto",
        min_frequency: float | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        costs: Any = None,
        n_jobs: int | None = None,
        max_memory: float = GIB,
        subsample: int | None = 10_000,
        random_state: Any = 0,
        min_epsilon: float = 2.0,
        smoothing: str = "shrink",
        significance_test: str = "normal",
        symmetric: bool = True,
        output: str = "errors",
        scoring: Any = None,
        pos_label: Any = None,
        candidates: Any = "all",
        estimator: Any = None,
        cv: Any = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.text_features = text_features
        self.text_encoder = text_encoder
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.alpha = alpha
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.class_weight = class_weight
        self.costs = costs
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
        self.pos_label = pos_label
        self.candidates = candidates
        self.estimator = estimator
        self.cv = cv

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        feature_names: Any = None,
    ) -> Self:
        """Count the table, give the verdict, and find its causes.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame or dict of columns.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 3 counts as three equal rows. Weights and equal rows that only
            duplicate an observation stay in one fold.
        groups : array-like of shape (n_samples,), default=None
            Each row's subject, such as a customer. The verdict is then about new
            subjects: a group's rows stay in one fold, and count as one in the
            intervals.
        feature_names : array-like of shape (n_features,), default=None
            Names for the columns of an array or a sparse matrix, such as a
            vectorizer's ``get_feature_names_out()``.

        Returns
        -------
        self
        """
        self._fit_in_memory(X, y, sample_weight, groups, feature_names)
        return self

    def _learn(self, parameters: DiagnosticsParameters, training: TrainingSet) -> None:
        with remembering_vectors():
            self._set_analysis(analyse(parameters, training, type(self).__name__))

    def _set_analysis(self, analysis: Analysis) -> None:
        self._analysis, findings = analysis, analysis.findings
        self._set_encoder(analysis.parameters, analysis.counted.encoder)
        self.classes_, self.verdict_ = findings.classes, findings.verdict
        self.pairs_, self.features_ = findings.pairs, findings.features
        self.pair_coverage_ = findings.pair_coverage
        self.causes_ = findings.causes.steps
        self.redundancies_ = findings.causes.redundancies
        self.robustness_ = findings.robustness
        self.thresholds_, self.abstention_ = findings.thresholds, findings.abstention
        self.label_issues_ = findings.label_issues
        self.mean_score_error_ = findings.mean_score_error

    def _as_table(self, X: Any, parameters: DiagnosticsParameters) -> Any:
        return as_documents(parameters.estimator, X)

    def _read_fitted(self, X: Any) -> Input:
        """Read ``X``. Names that came as ``feature_names`` need not come again."""
        passed = analysis_of(self).names_were_passed
        X = self._as_table(X, self._fitted_parameters)
        table = read_input(X, self._encoder.given_names) if passed else X
        if isinstance(table, Input) and table.shape[1] == self.n_features_in_:
            table = named(table, table.given_names or self._encoder.given_names)
        return super()._read_fitted(table)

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
            (``|ΔS_total|``), ``cancellation`` and ``flipped``. With ``"merged"``,
            integer codes that training has seen, sparse when ``X`` is.
        """
        table = self._read_fitted(X)
        if self._fitted_parameters.output == "merged":
            return self._analysis.merger.transform(table, self.n_jobs)
        return error_columns(self._analysis.gnb, self._encoder, table, self.n_jobs)

    def fit_transform(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        feature_names: Any = None,
    ) -> Any:
        """Fit, and transform the training rows without leaking their labels.

        With ``output="errors"``, each row gets its values from a fold that did not
        train on it, so the result differs from ``fit(X, y).transform(X)``. The folds
        follow ``cv``, ``groups`` and duplicates. More than ten are joined into five, as
        small folds would give their labels away.
        """
        training = self._fit_in_memory(X, y, sample_weight, groups, feature_names)
        if self._fitted_parameters.output == "merged":
            return self.transform(X)
        parameters, analysis = self._fitted_parameters, self._analysis
        scale = frequency_scale(training.rows, training.target.total_weight)
        table = replace(training.table, readings=self._encoder.readings)
        rows = replace(training.rows, table=table)
        data = Data.of(rows, self._encoder, training.groups, training.passed, scale)
        folds = parameters.folds(data, analysis.counted, training.n_rows)
        return cross_fitted_columns(parameters, folds, analysis.gnb)

    def get_feature_names_out(self, input_features: Any = None) -> Strings:
        """Return the names of `transform`'s columns. A joined one is ``"a & b"``."""
        names = self._input_names(input_features)
        if self._fitted_parameters.output == "merged":
            return self._analysis.merger.names(names)
        return error_names(self.classes_)

    def schemata(self, top: int | None = 20, *, pair: Any = None) -> Table:
        """Return the value pairs that are furthest from independence.

        Parameters
        ----------
        top : int or None, default=20
            The number of rows; None for all.
        pair : two feature names, or column indices, default=None
            Only the value pairs of these features.

        Returns
        -------
        dict of ndarray
            A row per value pair and class, by falling abs(ε): ``feature_a``,
            ``value_a``, ``feature_b``, ``value_b``, ``class``, ``count``, ``expected``
            (under independence), ``likelihood_error`` (δ), ``relative_error`` (Δ_c),
            ``score_error`` (δ_s, smoothed as in the models) and ``epsilon`` (ε).
        """
        check_is_fitted(self)
        check_parameter("schemata", "top", top, either(NONE, integer(0)))
        return self._analysis.schemata(top, pair)

    def evaluate(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Verdict:
        """Give the verdict on held-out rows, from the models of the training rows.

        ``verdict_`` does not change. To act on this one, pass it to `recommend`.

        Parameters
        ----------
        X, y, sample_weight, groups
            Rows that ``fit`` did not see, as for `fit`.

        Returns
        -------
        Verdict
        """
        self._require_verdict()
        table = self._read_fitted(X)
        target = self._read_target(table, y, sample_weight, self.classes_)
        table = replace(table, given_names=self._encoder.given_names)  # checked already
        data = Data.of(
            Sample.whole(table, target),
            self._encoder,
            read_groups(groups, table.shape[0]),
            Passed(X, y, groups),
        )
        return evaluate(self._analysis, data, self.n_jobs)

    def recommend(self, verdict: Verdict | None = None) -> Any:
        """Return the recommended classifier, unfitted and with your parameters.

        Only values other than this class's defaults are passed on, so that a model
        keeps its own defaults. ``subsample`` is never passed on. The verdict scored the
        candidates with the same parameters. `WeightedGNB` has the lowest ``max_order``
        that the rows show to be as good as the highest.

        The result decides as it did in the verdict: it carries your ``costs``, or those
        that put its threshold where it scored best. Another package's model is wrapped
        in a ``FixedThresholdClassifier`` for that.

        If you gave ``groups`` and the result is a `WeightedGNB`, give them to its
        ``fit`` too. The package's other classifiers take none.

        Parameters
        ----------
        verdict : Verdict, default=None
            A result of `evaluate`, to follow in place of ``verdict_``.

        Returns
        -------
        classifier
        """
        own, costs = self._require_verdict(), self._analysis.findings.costs
        counts, verdict = self._analysis.counted.counts.classes, verdict or own
        models = {c.name: c.estimator for c in self._analysis.candidates}
        is_guess = getattr(verdict, "recommended", None) == GUESS
        if is_guess and GUESS not in models:
            return guessing_model(costs.get(GUESS), self.classes_, counts)
        if not isinstance(verdict, Verdict) or verdict.recommended not in models:
            raise ValueError(
                f"verdict must be a result of this object's evaluate. Got {verdict!r}."
            )
        name = verdict.recommended
        return with_costs(models[name], costs.get(name), self.classes_)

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
        from .._pages._report._page import page  # here, so that fitting needs no HTML

        return page(findings_of(self), report_details(self._analysis), path)

    @property
    def _repr_html_(self) -> Any:
        diagram = super()._repr_html_  # An AttributeError under display="text".
        if not self.__sklearn_is_fitted__():
            return diagram
        from .._pages._report._page import fragment

        return lambda: fragment(self._analysis.findings, report_details(self._analysis))

    def _repr_mimebundle_(self, **kwargs: Any) -> dict[str, str]:
        html = {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else {}
        return {"text/plain": repr(self), **html}

    def _require_verdict(self) -> Verdict:
        check_is_fitted(self)
        if self.verdict_ is None:
            raise ValueError("There is no verdict, as candidates was empty in fit.")
        return self.verdict_

    def _export(self) -> State:
        return analysis_state(self._analysis)

    def _restore(self, parameters: DiagnosticsParameters, state: State) -> None:
        self._set_analysis(analysis_from(parameters, state))


def analysis_of(diagnostics: Any) -> Analysis:
    """Return what fitted diagnostics hold, for the plots and the command."""
    if not isinstance(diagnostics, DependencyDiagnostics):
        raise TypeError(
            "Expected a fitted DependencyDiagnostics. Got "
            f"{type(diagnostics).__name__}."
        )
    check_is_fitted(diagnostics)
    return diagnostics._analysis


def findings_of(diagnostics: Any) -> Findings:
    """Return the results of fitted diagnostics."""
    return analysis_of(diagnostics).findings
