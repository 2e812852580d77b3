"""Some rows as a fitted model sees them: what they hold, and what that adds to scores.

Drift compares two profiles. The training rows' follows from the counts where it can.
What counts cannot give is measured in the fit, since no row is kept.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from .._base._parallel import thread_map
from .._base._persistence import State
from .._base._typing import Floats, Ints
from .._counts._counting import Batch
from .._encoding._blocks import Block
from .._encoding._encoder import Encoder
from .._encoding._vocabulary import as_texts
from ._additive import AdditiveModel, Term


class Profile(NamedTuple):
    """Rows of a ``total`` weight, which are worth ``n_rows`` independent ones.

    ``levels`` is the (levels,) weight at each level, and ``tokens`` has, by text
    feature, the (tokens,) weight of the rows that hold each. ``silent`` is the
    (features,) weight of the rows in which a feature is no evidence. ``others`` is
    (features, classes): the weighted sum of the texts' and the joint terms.
    """

    total: float
    n_rows: float
    levels: Floats
    tokens: dict[int, Floats]
    silent: Floats
    others: Floats

    def means(self, model: AdditiveModel) -> Floats:
        """Return the (features, classes) mean parts of the score, less the intercept.

        What the intercept gains where a feature is no evidence is that feature's.
        """
        sums = self.others.copy()
        np.add.at(sums, model.feature_of, self.levels[:, None] * model.singles[:-1])
        if model.fallbacks is not None:
            sums += self.silent[:, None] * model.fallbacks
        return sums / self.total

    def export(self) -> State:
        return {
            "total": self.total,
            "n_rows": self.n_rows,
            "levels": self.levels,
            "silent": self.silent,
            "others": self.others,
        }

    @classmethod
    def restore(cls, state: State, model: AdditiveModel) -> Self:
        """Undo `export`. The tokens' counts are the model's own."""
        return cls(tokens=_token_counts(model), **state)

    @classmethod
    def of_sums(cls, model: AdditiveModel, sums: Floats) -> Self:
        """Unpack what `add_up_rows` returns, or a sum of such."""
        n_features = len(model.offsets) - 1
        sizes = [2, model.offsets[-1], n_features, n_features * len(model.intercept)]
        sizes += [len(term.counts) for term in model.texts.values()]
        (total, squares), levels, silent, others, *tokens, _ = np.split(
            sums, np.cumsum(sizes)
        )

        return cls(
            float(total),
            # By Kish's formula, unless the weights are too small to square.
            float(total**2 / squares) if squares else np.inf,
            levels,
            dict(zip(model.texts, tokens, strict=True)),
            silent,
            others.reshape(n_features, -1),
        )

    @classmethod
    def of_counts(
        cls,
        model: AdditiveModel,
        encoder: Encoder,
        total: float,
        n_rows: float,
        levels: Floats,
    ) -> Self:
        """Return the training rows' profile, for a model of fixed, undamped tables."""
        others = np.zeros((len(model.offsets) - 1, len(model.intercept)))
        for term in model.interactions:
            others[list(term.features)] += _term_sum(term) / len(term.features)
        for j, text in model.texts.items():
            others[j] += text.counts @ text.values
            if text.skipped:  # whose tokens were counted, but add nothing
                feature = encoder.features.categories[j]
                own = levels[model.offsets[j] : model.offsets[j + 1]]
                own = np.delete(own, [len(feature.values)] * feature.has_pool)
                named = as_texts(feature.values) + [""] * feature.has_missing
                others[j] -= own @ text.vocabulary.bag(named) @ text.values
        silent = _without_level(model, total, levels)
        return cls(total, n_rows, levels, _token_counts(model), silent, others)


def _token_counts(model: AdditiveModel) -> dict[int, Floats]:
    return {j: term.counts for j, term in model.texts.items()}


def _term_sum(term: Term) -> Floats:
    """Return the (classes,) sum of a term over the training rows."""
    assert term.counts is not None
    # A place that no level reads, as that of a feature with one value, adds nothing.
    read = np.ix_(*(np.unique(codes[codes >= 0]) for codes in term.codes))
    return np.tensordot(term.counts[read], term.values[read], len(read))


def _without_level(model: AdditiveModel, total: float, levels: Floats) -> Floats:
    rest = total - np.bincount(model.feature_of, levels, len(model.offsets) - 1)
    return np.where(rest > 1e-11 * total, rest, 0.0)  # not a trace of rounding


def add_up_rows(model: AdditiveModel, batch: Batch) -> Floats:
    """Return a `Profile` as one flat array, so that those of several batches add."""
    blocks = batch.table.blocks(model.block_width())
    parts = thread_map(partial(_add_up_block, model, batch), blocks, batch.n_jobs)
    return np.asarray(sum(parts))


def joint_sums(model: AdditiveModel, batch: Batch) -> Floats:
    """Return the joint terms' part of `Profile.others`, without reading any text."""

    def add_up(rows: slice) -> Floats:
        return _joint_sums(model, batch.encode(rows), batch.target.weight(rows))

    blocks = batch.table.blocks(model.block_width())
    return np.asarray(sum(thread_map(add_up, blocks, batch.n_jobs)))


def _add_up_block(model: AdditiveModel, batch: Batch, rows: slice) -> Floats:
    block, weights = batch.encode(rows), batch.target.weight(rows)
    total, given = weights.sum(), None if batch.target.weights is None else weights
    levels = _level_weights(block, given, model.offsets[-1])
    silent, tokens = _without_level(model, total, levels), []
    others = _joint_sums(model, block, given)
    for j, term in model.texts.items():
        bag = block.texts[j].bag
        others[j] += weights @ term.amounts(term.bag(block.texts[j])) @ term.values
        silent[j] = weights[np.diff(bag.indptr) == 0].sum()
        tokens.append(weights @ bag)
    squares = weights @ weights
    return np.concatenate([[total, squares], levels, silent, others.ravel(), *tokens])


def _weigh(index: Ints, sizes: Ints | int, weights: Floats | None, n: int) -> Floats:
    """Sum the rows' weights by ``index``, of which each has ``sizes``. -1 is none."""
    each = None if weights is None else weights.repeat(sizes)
    return np.bincount(index.ravel() + 1, each, n + 1)[1:].astype(float)


def _level_weights(block: Block, weights: Floats | None, n_levels: int) -> Floats:
    sizes = np.diff(block.indptr)
    levels = _weigh(block.levels, sizes, weights, n_levels)
    if block.zeros is not None and block.features is not None:
        total = len(block) if weights is None else weights.sum()
        unstored = total - _weigh(block.features, sizes, weights, len(block.zeros))
        known = block.zeros >= 0
        levels[block.zeros[known]] += np.maximum(unstored[known], 0)
    return levels


def _joint_sums(model: AdditiveModel, block: Block, weights: Floats | None) -> Floats:
    """Return the (features, classes) sums, with each term split among its features."""
    n_features = len(model.offsets) - 1
    sums = np.zeros((n_features, len(model.intercept)))
    if (stacked := model.stacked) is not None:
        # Fixed tables can have far more lines than a block reads, so add up by term.
        lines = stacked.lines(block.dense(stacked.features))
        each = np.ones(len(block)) if weights is None else weights
        by_class = [np.einsum("r,rt->t", each, own[lines]) for own in stacked.table.T]
        by_term = np.transpose(by_class)
        term, axis = np.nonzero(stacked.axes[..., 0] >= 0)
        shares = by_term[term] / np.bincount(term)[term, None]
        np.add.at(sums, stacked.features[stacked.axes[term, axis, 0]], shares)
        return sums
    for terms in model.joint_terms(block):
        by_line = _weigh(terms.lines, terms.lines.shape[1], weights, len(terms.table))
        lines = np.flatnonzero(by_line)
        owners = terms.owners[lines]
        shares = by_line[lines] / (owners >= 0).sum(axis=1)
        values = terms.table[lines].T * shares
        for c, own in enumerate(values, terms.classes.start or 0):
            sums[:, c] += _weigh(owners, owners.shape[1], own, n_features)
    return sums
