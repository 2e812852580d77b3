"""The public estimator."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

import numpy as np
from joblib import parallel_config

from .._base._parallel import n_threads, one_blas_thread
from .._base._parameters import GIB
from .._base._persistence import State
from .._base._typing import Floats
from .._encoding._binning import Strategy
from .._encoding._blocks import Block
from .._fitting._training import TrainingSet
from .._models._additive import AdditiveModel
from .._models._readable import WithTermTables
from .._models._terms import Importances, Lookups, ScoreTerms
from ._codes import tail_cuts
from ._stages import fit_model
from ._tuning import TUNING, WeightedParameters


class WeightedGNB(WithTermTables[WeightedParameters]):
    """Generalized naive Bayes with a learned weight on every correction.

    The score of a class is a sum of terms of one, two and three features, each read
    from a table. The weights minimize the log loss of leave-one-out predictions, so
    there is nothing to tune and no validation set. There is no ``partial_fit``.

    Parameters
    ----------
    max_order : {1, 2, 3}, default=3
        The most features in a term. 1 is attribute-weighted naive Bayes.
    max_interactions : "auto", int or None, default="auto"
        The most pairs and triples that are kept. "auto" is the fewest that keep nearly
        all of their gain, and None is all.
    monotonic_cst : array-like, dict or None, default=None
        For each numeric column, or by column: 1 if the probability of ``classes_[1]``
        may only rise with it, -1 if only fall, and 0 if either. It holds for the whole
        model, whatever the other columns are. It needs two classes.
    interaction_cst : "pairwise", "no_interactions", list of lists or None, default=None
        Groups of columns, by name or index. An interaction lies within one group, and
        the columns that are in none form a last one. So ``[["gender"]]`` keeps gender
        out of every interaction.
    categorical_features : "from_dtype", "all" or array-like, default="from_dtype"
        Strings, categoricals and booleans are always categories. Names, indices or
        a mask add numeric columns to them. Other columns are binned.
    n_bins : int, default=256
        The most bins of a column. Terms merge and smooth them as they need.
    binning : {"quantile", "uniform", "mdl"}, dict or list, default="quantile"
        How to place the bins, or their edges by column; see `Discretizer`. Here
        "quantile" makes the bins finer toward both ends of a column.
    missing : {"category", "ignore"}, default="category"
        Whether missing is a level of its own, or no evidence.
    alpha : float, default=1.0
        Additive smoothing: it multiplies the pseudo-counts of every cell. Values
        under 0.001 act as 0.001.
    min_frequency : int, float or None, default=None
        Categories under this count, or this share of the rows, are pooled.
    class_prior : "uniform", array-like or None, default=None
        Probabilities in the order of ``classes_``, to which the fitted scores are
        shifted. None keeps the classes' shares in the training rows.
    class_weight : "balanced", dict or None, default=None
        Multiplies each class's prior, and never its counts. "balanced" divides by the
        classes' shares. A class that a dict leaves out has weight 1.
    subsample : int or None, default=100_000
        The most rows that the weights are fitted on; a rare class is kept whole.
        Single features and pairs are counted on all rows.
    random_state : int, RandomState or None, default=0
        The seed of that sample. A fit on all rows uses no random numbers.
    handle_unknown : {"ignore", "warn", "error"}, default="ignore"
        What a category that ``fit`` did not see brings. If ignored, it is no evidence.
    n_jobs : int or None, default=None
        Number of threads, by joblib's convention. Results do not depend on it.
    max_memory : int, default=2**30
        Bytes for the tables and the sampled rows' terms. A smaller budget means
        fewer pairs and a smaller sample.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    terms_ : dict of ndarray
        A line per term, the most important first: ``features`` (their names),
        ``order`` (their number), ``weight``, and ``importance``, the mean over the
        training rows of the most that the term moves any log-odds.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of how far the terms move the score.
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
    _rescales_weights = True
    _parameters_type = WeightedParameters
    _rebuilt = (*WithTermTables._rebuilt, "_model", "terms_")
    _quantile_cuts: ClassVar[Strategy] = staticmethod(tail_cuts)

    def __init__(
        self,
        *,
        max_order: int = 3,
        max_interactions: int | str | None = "auto",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        categorical_features: Any = "from_dtype",
        n_bins: int = 256,
        binning: Any = "quantile",
        missing: str = "category",
        alpha: float = 1.0,
        min_frequency: float | None = None,
        class_prior: Any = None,
        class_weight: Any = None,
        handle_unknown: str = "ignore",
        subsample: int | None = 100_000,
        random_state: Any = 0,
        n_jobs: int | None = None,
        max_memory: float = GIB,
    ) -> None:
        self.max_order = max_order
        self.max_interactions = max_interactions
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.categorical_features = categorical_features
        self.n_bins = n_bins
        self.binning = binning
        self.missing = missing
        self.alpha = alpha
        self.min_frequency = min_frequency
        self.class_prior = class_prior
        self.class_weight = class_weight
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
            numbers, strings, dates and missing values as they are.
        y : array-like of shape (n_samples,)
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight of 3 counts as three equal rows. Weights and equal rows that only
            copy an observation are left out together, so they do not overfit.
        groups : array-like of shape (n_samples,), default=None
            Each row's subject, such as a customer or a patient. A row's terms then
            leave out its whole group, so that the weights suit new subjects.

        Returns
        -------
        self
        """
        self._fit_in_memory(X, y, sample_weight, groups)
        return self

    def _learn(self, parameters: WeightedParameters, training: TrainingSet) -> None:
        with one_blas_thread(), parallel_config(n_jobs=n_threads(parameters.n_jobs)):
            self._model, self.terms_ = fit_model(parameters, training, TUNING)
        self._set_encoder(parameters, training.encoder)
        self.classes_ = training.classes

    def _additive(self) -> AdditiveModel:
        return self._model

    def _log_scores(self, block: Block) -> Floats:
        return self._model.log_scores(block)

    def _terms(self, block: Block) -> Iterable[ScoreTerms]:
        return self._model.terms(block)

    def _base(self, block: Block) -> Floats:
        return self._model.base(block)

    def _lookups(self, block: Block) -> Iterable[Lookups]:
        return self._model.lookups(block)

    def _importances(self) -> Importances:
        """Read them from ``terms_``, which a model of any release has."""
        names, terms = self._encoder.names, self.terms_
        keys = zip(terms["features"], terms["order"].tolist(), strict=True)
        of = dict(zip(keys, terms["importance"].tolist(), strict=True))
        joined = (term.features for term in self._model.interactions)
        return Importances(
            np.array([of.get((name, 1), 0.0) for name in names]),
            {t: of[", ".join(names[list(t)]), len(t)] for t in joined},
        )

    def _block_width(self) -> int:
        return max(len(self.classes_), len(self._model.interactions))

    def _terms_per_row(self) -> int:
        return 1 + len(self.terms_["order"])

    def _export(self) -> State:
        return super()._export() | {"model": self._model.export(), "terms": self.terms_}

    def _restore(self, parameters: WeightedParameters, state: State) -> None:
        super()._restore(parameters, state)
        self._model = AdditiveModel.restore(state["model"], self._encoder.offsets)
        self.terms_ = state["terms"]
