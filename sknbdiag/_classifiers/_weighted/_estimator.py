"""The public estimator, which checks its parameters and hands the work to `_fit`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

from joblib import parallel_config
from sklearn.base import clone

from ..._additive._costs import read_costs
from ..._additive._editing import edited, edits_table
from ..._additive._importances import terms_table
from ..._additive._intercept import with_refitted_intercept
from ..._additive._score_drift import score_drift_table
from ..._columns._bin_edges import Strategy
from ..._columns._embeddings import remembering_vectors
from ..._counts._training_set import TrainingSet
from ..._storage._schema import model_from, model_state
from ..._utils._messages import listing
from ..._utils._parallel import n_threads, one_blas_thread
from ..._utils._parameters import GIB
from ..._utils._typing import State, Table
from .. import _methods
from .._base import BaseClassifier, cost_matrix, model_of
from .._prior import ClassPrior
from .._text_rows import encode_texts
from ._binning import tail_edges
from ._constraints import Constraints, constraints_in_words
from ._fit import fit_model
from ._parameters import WeightedParameters


class WeightedGNB(BaseClassifier[WeightedParameters]):
    """Generalized naive Bayes, by stacking count tables and boosting their residuals.

    The fit counts the classes in a table for each feature, and for pairs of features.
    It stacks those tables with a non-negative logistic regression on leave-one-out
    scores, and then boosts the residuals with more tables, of up to three features.
    So there is nothing to tune and no validation set. The result is a sum of terms,
    each a table that can be read. There is no ``partial_fit``.

    Parameters
    ----------
    max_order : {1, 2, 3}, default=3
        The most features in a term. 1 gives a generalized additive model: a learned
        curve or table for each feature, and no interactions.
    max_features : int or None, default=None
        The most columns that the model may use. They are chosen to predict well
        together, so near duplicates do not get two places. The others become "unused"
        in ``columns_``. None keeps those that help.
    max_interactions : "auto", int or None, default="auto"
        The most pairs and triples that are kept. "auto" is the fewest that keep nearly
        all of their gain, and None is all.
    monotonic_cst : array-like, dict or None, default=None
        For each column, or by column: 1 if the probability of ``classes_[1]`` may only
        rise with it, -1 if only fall, and 0 if either. It holds for the whole model,
        whatever the other columns are. It needs two classes, and numbers, dates or an
        ordered categorical.
    interaction_cst : "pairwise", "no_interactions", list of lists or None, default=None
        Groups of columns, by name or index. An interaction lies within one group, and
        the columns that are in none form a last one. So ``[["gender"]]`` keeps gender
        out of every interaction.
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Columns that are categories whatever they hold, by names, indices or a mask.
        The others are read by their type and by what they tell; see ``columns_``.
    text_features : "auto", array-like or None, default="auto"
        The columns whose words are read, by names, indices or a mask. "auto" takes
        sentences, and other strings whose words predict the class. ``X`` may also be
        one sequence of strings.
    text_encoder : callable, object with ``encode``, str, path or None, default=None
        A pretrained encoder, which gives each text column one more term: a linear model
        on its vectors. Pass a function from a list of strings to an array of shape
        (n_texts, n_dimensions), or an object whose ``encode`` is one. With the
        ``encoder`` extra, a sentence-transformers model's name or folder will do, such
        as ``"all-MiniLM-L6-v2"``. Predicting then needs the encoder too.
    n_bins : "auto" or int, default="auto"
        The most bins of a column, which terms merge and smooth as they need. "auto" is
        256, and a level for each value where the labels show whole numbers to be codes.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`. Here
        "quantile" makes the bins finer toward both ends of a column. Edges that you
        give are never merged away.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or is unknown and adds no term.
    alpha : "auto" or float, default="auto"
        Additive smoothing: it multiplies the pseudo-counts of every cell. "auto" is 1,
        and values under 0.001 act as 0.001. A text's tokens are not affected, as the
        fit weighs two strengths of smoothing for them.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    class_prior : "uniform", array-like or None, default=None
        Probabilities in the order of ``classes_``, to which the fitted scores are
        shifted. None keeps the classes' shares in the training rows.
    class_weight : "balanced", dict or None, default=None
        Multiplies each class's prior, and never its counts. "balanced" divides by the
        classes' shares. A class that a dict leaves out has weight 1.
    costs : dict, array-like or None, default=None
        By class, the cost of missing one of its rows (1 if left out); or a (true,
        predicted) matrix in the order of ``classes_``. `predict` takes the lowest
        expected cost. The probabilities do not change, so it may be set after ``fit``.
    subsample : int or None, default=100_000
        The most rows that the weights are fitted on; a rare class is kept whole.
        The count tables of features and of pairs still use all the rows.
    random_state : int, RandomState or None, default=0
        The seed of that sample. A fit on all rows uses no random numbers.
    handle_unknown : {"ignore", "warn", "error"}, default="ignore"
        What a category that ``fit`` did not see brings. If ignored, it adds no term.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention. Results do not depend on it.
    max_memory : int, default=2**30
        Bytes for the tables and the sampled rows' scores. A smaller budget means
        fewer pairs and a smaller sample.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    terms_ : dict of ndarray
        A row per term, the most important first: ``features`` (their names),
        ``order`` (their number), ``weight``, and ``importance``, the mean over the
        training rows of the most that the term moves any log-odds. Under
        ``text_encoder``, each text column has a second row, such as "meaning of
        review".
    edits_ : dict of ndarray
        A row for each change that `edit` made: the term's ``features``, the ``action``
        ("removed", "replaced" or, of the intercept, "refitted"), the number of
        ``cells`` that changed, and the ``largest_change`` of a value.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of how far the terms move the score.
    columns_ : dict of ndarray of shape (n_features,)
        Each ``column`` of ``X``, what it is ``read_as``, and the ``reason``.
    n_features_in_ : int
        Number of columns seen in ``fit``.
    feature_names_in_ : ndarray of str
        Their names, when ``X`` has any.

    See Also
    --------
    DependencyDiagnostics : Says which of the classifiers a table needs.
    sknbdiag.plot.term : Draws one term.
    sknbdiag.export.to_sql : Writes the model as a query.

    Examples
    --------
    The label is the parity of three of five coins, which no pair of them betrays.

    >>> import numpy as np
    >>> from sknbdiag import WeightedGNB
    >>> X = np.random.default_rng(0).integers(2, size=(600, 5))
    >>> y = X[:, [0, 2, 3]].sum(axis=1) % 2
    >>> model = WeightedGNB().fit(X[:400], y[:400])
    >>> model.score(X[400:], y[400:])
    1.0
    >>> model.terms_["features"][0]
    'x0, x2, x3'
    """

    # Groups that are routed to a splitter come here too, with no request needed.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _parameters_type = WeightedParameters
    _quantile_edges: ClassVar[Strategy] = staticmethod(tail_edges)
    contributions, drift = _methods.contributions, _methods.drift
    term_table, to_html = _methods.term_table, _methods.to_html

    def __init__(
        self,
        *,
        max_order: int = 3,
        max_features: int | None = None,
        max_interactions: int | str | None = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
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
        handle_unknown: str = "ignore",
        subsample: int | None = 100_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
        max_memory: float = GIB,
    ) -> None:
        self.max_order = max_order
        self.max_features = max_features
        self.max_interactions = max_interactions
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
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
        self.handle_unknown = handle_unknown
        self.subsample = subsample
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.max_memory = max_memory

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            An array, list, sparse matrix, data frame or dict of columns, with
            numbers, strings, dates and missing values as they are. Or a list, flat
            array or series of texts.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 3 counts as three equal rows. Where weights or equal rows only
            duplicate one observation, they are left out together, so the model does
            not overfit them.
        groups : array-like of shape (n_samples,), default=None
            Each row's subject, such as a customer or a patient. A row is then scored
            without its whole group, so that the weights suit new subjects.

        Returns
        -------
        self
        """
        self._fit_in_memory(X, y, sample_weight, groups)
        return self

    def _learn(self, parameters: WeightedParameters, training: TrainingSet) -> None:
        read_costs(parameters.costs, training.classes)  # to refuse them at once
        with remembering_vectors():
            encode_texts(parameters.embedder, training, parameters.max_memory)
            with (
                one_blas_thread(),
                parallel_config(n_jobs=n_threads(parameters.n_jobs)),
            ):
                model = fit_model(parameters, training)
        self._set_model(parameters, model)

    @property
    def terms_(self) -> Table:
        """A row per term: ``features``, ``order``, ``weight`` and ``importance``."""
        return terms_table(model_of(self))

    @property
    def edits_(self) -> Table:
        """A row for each change that `edit` has made, in order."""
        return edits_table(model_of(self))

    def edit(
        self,
        terms: Mapping[Any, Any],
        *,
        X: Any = None,
        y: Any = None,
        sample_weight: Any = None,
    ) -> Self:
        """Return a copy in which some terms are removed, or have other values.

        Predictions, importances, drift, the exports and the review page all follow. An
        edited term has no interval. No other term is refitted, and ``fit`` or ``clone``
        starts again without the edits.

        Parameters
        ----------
        terms : dict
            From a feature's name, or a tuple of names, to None, which removes that
            term, or to new values in the order and shape of `term_table`'s ``value``.
            A feature's interactions are terms of their own. A column becomes "unused"
            once all of its terms are removed. Under ``text_encoder``, a term such as
            "meaning of review" is one of those, and can only be removed.
        X : table of shape (n_samples, n_features), default=None
            Rows to refit the intercept on, such as the training rows, so that the mean
            probabilities match the classes' shares again. `score_drift` needs them.
        y : array-like of shape (n_samples,), default=None
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights. Pass those of ``fit`` again, or the intercept loses them.

        Returns
        -------
        WeightedGNB
            A fitted copy, whose ``edits_`` lists the changes.

        Raises
        ------
        ValueError
            If there is no such term, or the result would break ``monotonic_cst``.

        Examples
        --------
        >>> from sknbdiag import WeightedGNB
        >>> X = {"home": ["own", "rent"] * 60, "pet": ["cat", "dog", "none"] * 40}
        >>> model = WeightedGNB(max_order=1).fit(X, [0, 1] * 60)
        >>> milder = model.edit({"home": [-1.0, 1.0], "pet": None})
        >>> milder.term_table("home")["value"].tolist()
        [-1.0, 1.0]
        >>> milder.edits_["action"].tolist()
        ['replaced', 'removed']
        """
        before, parameters = model_of(self), self._fitted_parameters
        if (X is None) != (y is None):
            raise ValueError(
                "edit needs both X and y to refit the intercept, or neither."
            )
        signs = Constraints.of(parameters, before.encoder, len(before.classes)).signs
        model = edited(before, terms, signs)
        if X is not None:
            table = self._read_new(X)
            target = self._read_target(table, y, sample_weight, model.classes)
            prior = ClassPrior.of(parameters, model.classes)
            shift = prior.log_shift(model.reference.class_sizes)
            with remembering_vectors():
                model = with_refitted_intercept(
                    model, before, table, target, shift, self.n_jobs
                )
        changed = clone(self)
        changed._set_model(parameters, model)
        changed._column_numbers = self._column_numbers
        return changed

    def score_drift(self, X: Any) -> Table:
        """Compare the predictions for new rows with those for the training rows.

        It needs no labels. The reference is out of sample, so fresh rows of the same
        population do not drift, and the training rows themselves may.

        Parameters
        ----------
        X : table of shape (n_samples, n_features)
            Rows with the columns seen in ``fit``.

        Returns
        -------
        dict of ndarray
            The first ``measure`` is "top probability", whose mean is given ``before``
            and ``now``. Then comes a row such as "predicted yes" for each class, with
            its share of the rows. Two classes are decided by any ``costs``, and more by
            probability alone. ``stability`` is the population stability index: of the
            top probability's deciles, or of the whole mix of classes. ``drifted`` says
            that it is at least 0.1 and beyond chance, and marks the classes that moved.

        Raises
        ------
        ValueError
            If the model was edited without ``X`` and ``y``.

        See Also
        --------
        drift : Says which columns have moved.
        """
        table = self._read_fitted(X)
        return score_drift_table(self._model, table, cost_matrix(self), self.n_jobs)

    def _rules(self, positive: int) -> dict[str, str]:
        parameters = self._fitted_parameters
        own = constraints_in_words(parameters, self._model, positive)
        if names := [
            self._model.encoder.names[j] for j in self._model.meanings.values()
        ]:
            own["Text encoder"] = (
                f"A pretrained encoder reads {listing(names)} too. Its part of the "
                "score counts in the importance, and not in the words that are shown."
            )
        return own | super()._rules(positive)

    def _export(self) -> State:
        return model_state(self._model)

    def _restore(self, parameters: WeightedParameters, state: State) -> None:
        self._set_model(parameters, model_from(state, parameters.embedder))
