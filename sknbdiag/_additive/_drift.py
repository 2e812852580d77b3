"""How new rows differ from the training rows, column by column.

A feature's levels are gathered into a few buckets, and the buckets' shares of the rows
are compared. A column has drifted if the shares differ both by more than chance and by
enough to matter. The training rows' shares come from the model's `Reference`.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from .._columns._bins import KEY
from .._columns._column import objects
from .._columns._encoder import Encoder
from .._columns._input import Input
from .._columns._target import unlabelled
from .._columns._tokens import WORD
from .._columns._vocabulary import Texts, Vocabulary
from .._counts._counting import Batch
from .._utils._messages import number_of
from .._utils._typing import Bools, Floats, Ints, Table, Values
from ._importances import importances
from ._model import AdditiveModel, Reference
from ._row_counts import count_rows, mean_contributions, recounted

#: The stability index from which a column has moved, by credit scoring's convention.
LEAST_DRIFT = 0.1
#: The chance that any column of an unchanged table passes the test.
FALSE_ALARMS = 1e-4
#: The training shares at which buckets end. The tails have their own, or a column that
#: is mostly 0 could change its units unnoticed.
_ENDS = np.array([0.01, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])
#: After those buckets come the missing values', and that of what training did not see:
#: a category that is new or pooled, or a number outside the range.
_MISSING, _UNSEEN = len(_ENDS) + 1, len(_ENDS) + 2
#: An empty bucket counts as half a row, but never as a smaller share than this.
_LEAST_SHARE = 1e-4
#: The commonest words of a text column, which are those that are watched.
_WATCHED_WORDS = 100
#: The most new texts whose unknown words are counted.
_MOST_TEXTS = 20_000


def drift_table(model: AdditiveModel, table: Input, n_jobs: int | None) -> Table:
    """Return the table that a classifier's ``drift`` describes."""
    encoder, before = model.encoder, model.reference
    batch = Batch(table, unlabelled(table.shape[0], None), encoder.bind(table), n_jobs)
    on_new_rows = recounted(model, count_rows(model, batch))
    now = on_new_rows.reference

    bucket = _buckets(encoder, before)[before.counted_at]
    old = _shares(encoder, bucket, before, 1.0)
    new = _shares(encoder, bucket, now, _missing_shares(encoder, table))
    missing_before, missing = old[:, _MISSING].copy(), new[:, _MISSING].copy()
    # A pool cannot tell a new value from a rare one, so only its growth counts.
    unseen = np.maximum(new[:, _UNSEEN] - old[:, _UNSEEN], 0)
    _expect_new_categories(old, new, encoder, bucket, before, now.n_rows)
    # A number outside the range is scored in an end bin, which would hide it here.
    bins, outside = encoder.bins, _outside_shares(encoder, table)
    first_bins = encoder.offsets[bins.positions]
    new[bins.positions, bucket[first_bins]] -= outside[0]
    new[bins.positions, bucket[first_bins + bins.sizes - 1]] -= outside[1]
    new[bins.positions, _UNSEEN] += outside.sum(axis=0)
    new = np.maximum(new, 0)
    stability, chance = compare_shares(old, new, before.n_rows, now.n_rows)
    # A row number is new in every batch, which is no news to a model that ignores it.
    if len(keys := bins.positions[bins.roles >= KEY]):
        idle = keys[importances(model).features[keys] < 1e-12]
        joined = [j for term in model.interactions for j in term.features]
        chance[np.setdiff1d(idle, joined).astype(int)] = 1
    unread = encoder.without_levels
    stability[unread], chance[unread], unseen[unread] = 0, 1, 0
    missing_before[unread] = np.nan
    drifted = _has_drifted(stability, chance, encoder)
    for j in model.texts:
        found = _text_drift(j, model, on_new_rows, table)
        stability[j] = max(stability[j], found.stability.max())
        drifted[j] |= _has_drifted(found.stability, found.chance, encoder).any()
        if j in unread:
            missing_before[j], missing[j], unseen[j] = found.shares

    # Of the features that read one column, the one that moved most speaks for it.
    first = encoder.first_feature
    moves = mean_contributions(on_new_rows) - mean_contributions(model)
    return {
        "feature": objects(encoder.column_names),
        "stability": np.maximum.reduceat(stability, first),
        "missing": missing[first],
        "missing_before": missing_before[first],
        "unseen": np.maximum.reduceat(unseen, first),
        **_shifts(np.add.reduceat(moves, first), model.classes),
        "drifted": np.logical_or.reduceat(drifted, first),
    }


def _shifts(moves: Floats, classes: Values) -> Table:
    """Return the columns for the (columns, classes) moves of the mean scores."""
    if len(classes) == 2:
        return {"shift": moves[:, 1] - moves[:, 0]}
    by_class = zip(classes.tolist(), moves.T.copy(), strict=True)
    return {"shift": np.ptp(moves, axis=1)} | {f"shift_{c}": v for c, v in by_class}


def _has_drifted(stability: Floats, chance: Floats, encoder: Encoder) -> Bools:
    is_real = chance < FALSE_ALARMS / len(encoder.column_of)
    return np.asarray(is_real & (stability >= LEAST_DRIFT))


def _missing_shares(encoder: Encoder, table: Input) -> Floats:
    """Return each feature's share of missing values, which its levels may not tell."""
    n_rows, n_columns = table.shape
    if table.is_sparse:
        matrix = table.matrix
        missing = np.bincount(
            matrix.indices[matrix.data != matrix.data], None, n_columns
        )
    else:
        missing = np.zeros(n_columns, int)
        for c in encoder.column_of[encoder.n_bins == 0].tolist():
            missing[c] = np.count_nonzero(table.column(c).is_missing())
    return np.asarray(missing[encoder.column_of] / n_rows)


def _outside_shares(encoder: Encoder, table: Input) -> Floats:
    """Return the (2, binned features) shares of the rows below and above its range."""
    bins, n_rows = encoder.bins, table.shape[0]
    # The margin is for a column that now comes in single precision.
    limits = bins.limits.T
    low, high = limits + np.abs(limits.clip(-1e300, 1e300)) * [[-1e-7], [1e-7]]
    columns, counts = encoder.column_of[bins.positions], np.zeros((2, len(low)))
    if not len(columns):
        return counts
    if table.is_sparse:
        matrix = table.select(columns).matrix
        at, values = matrix.indices, matrix.data
        zeros = n_rows - np.bincount(at, minlength=len(low))
        counts[0] = np.bincount(at, values < low[at], len(low)) + zeros * (low > 0)
        counts[1] = np.bincount(at, values > high[at], len(low)) + zeros * (high < 0)
    else:
        each = encoder.feature_values(table)
        for i, j in enumerate(bins.positions.tolist()):
            values = each[j].as_numbers()
            counts[:, i] = np.sum(values < low[i]), np.sum(values > high[i])
    return counts * (bins.origins == 0) / n_rows


def _buckets(encoder: Encoder, before: Reference) -> Ints:
    """Return each level's bucket among its feature's.

    A bucket holds consecutive levels, even of categories. Gathering the commonest would
    favour those that were common by luck, and a fresh sample would then differ.
    """
    feature_of, offsets = encoder.feature_of, encoder.offsets
    bucket = np.arange(offsets[-1]) - offsets[feature_of]
    is_value = np.ones(offsets[-1], bool)
    is_value[encoder.missing_levels], pools = False, encoder.pool_levels
    weights = before.levels / before.total * is_value
    weights[pools] = 0
    running = np.append(0, weights.cumsum())
    starts, sums = running[offsets[:-1]], np.diff(running[offsets])
    middles = running[1:] - weights / 2 - starts[feature_of]
    middles /= np.maximum(sums, 1e-300)[feature_of]
    is_long = (np.diff(offsets) - encoder.has_missing > _MISSING)[feature_of]
    bucket[is_long] = _ENDS.searchsorted(middles[is_long].round(9))
    bucket[~is_value], bucket[pools] = _MISSING, _UNSEEN
    return bucket


def _shares(
    encoder: Encoder, bucket: Ints, rows: Reference, missing: Floats | float
) -> Floats:
    """Return the (features, buckets) shares, given a bound on each missing one."""
    width, n_features = _UNSEEN + 1, len(encoder.column_of)
    sums = np.bincount(
        encoder.feature_of * width + bucket, rows.levels, n_features * width
    )
    found = np.asarray(sums.reshape(n_features, width) / rows.total, float)
    # A row with no level holds a missing value that is ignored, or else an unseen
    # category.
    rest = 1 - found.sum(axis=1)
    rest[rest < 1e-11] = 0
    ignored = np.minimum(rest, missing * ~encoder.has_missing)
    ignored = np.where(encoder.n_bins > 0, rest, ignored)
    found[:, _MISSING] += ignored
    found[:, _UNSEEN] += np.where(rest - ignored < 1e-11, 0, rest - ignored)
    return found


def _expect_new_categories(
    old: Floats,
    new: Floats,
    encoder: Encoder,
    bucket: Ints,
    before: Reference,
    m: float,
) -> None:
    """Move to the ``old`` unseen bucket what ``m`` fresh rows may well bring.

    Had a training row been new, it would be unseen if it alone gave its category a
    level (Good 1953). Weights and duplicates hide which rows those are, so all
    categories within a count's noise of that stand as a bound. Within it, the share
    that best fits the new rows is moved.
    """
    row = before.total / before.n_rows
    for j in np.flatnonzero(new[:, _UNSEEN] > old[:, _UNSEEN]).tolist():
        own = encoder.offsets[j] + np.arange(len(encoder.categories[j].values))
        weights = before.levels[own]
        # If even the rarest category has a few rows, all may be duplicates.
        unit = np.clip(weights.min(initial=np.inf), row, 3 * row)
        least = max(before.least_category, unit)
        rare = weights * (weights < least + 1.5 * np.sqrt(least * unit))
        if bound := rare.sum() / before.total:
            step = -np.bincount(bucket[own], rare, _UNSEEN + 1) / rare.sum()
            step[_UNSEEN] = 1
            matched = min(bound, new[j, _UNSEEN] - old[j, _UNSEEN])
            moved = np.append(np.linspace(0, bound, 33), matched)
            tried = np.maximum(old[j] + moved[:, None] * step, 0)
            old[j] = tried[
                compare_shares(tried, new[[j]], before.n_rows, m)[0].argmin()
            ]


def compare_shares(
    old: Floats, new: Floats, n: float, m: float
) -> tuple[Floats, Floats]:
    """Return each set of shares' stability index, and its G-test's p-value.

    ``old`` and ``new`` are (sets, buckets), and are shares of ``n`` and ``m`` rows.
    """
    least = np.clip(0.5 / min(n, m), _LEAST_SHARE, 0.01)
    p, q = np.maximum(old, least), np.maximum(new, least)
    stability = ((q - p) * np.log(q / p)).sum(axis=1)
    both = (n * old + m * new) / (n + m)
    g = 2 * (n * special.rel_entr(old, both) + m * special.rel_entr(new, both))
    freedom = np.maximum(np.count_nonzero(both, axis=1) - 1, 1)
    return stability, special.chdtrc(freedom, np.maximum(g.sum(axis=1), 0))


class _TextDrift(NamedTuple):
    """The (tests,) results, and the shares missing before, missing now, and unseen."""

    stability: Floats
    chance: Floats
    shares: tuple[float, float, float]


def _text_drift(
    j: int, model: AdditiveModel, on_new_rows: AdditiveModel, table: Input
) -> _TextDrift:
    """Compare the share of rows that are empty, and that hold each common word.

    A text's words come together, so they are not independent draws. Rows are.
    """
    term, before, now = model.texts[j], model.reference, on_new_rows.reference
    old, new = term.counts / before.total, on_new_rows.texts[j].counts / now.total
    vocabulary, unknown = term.vocabulary, now.unknown[j] / now.total
    is_empty = vocabulary.strings == ""
    if is_empty.any():  # an empty text has a token of its own, if several were counted
        missing_before, missing, unseen = old[is_empty][0], new[is_empty][0], unknown
    else:
        missing_before = np.nan if before.ignores_missing else 0.0
        missing = np.mean(model.encoder.texts_in(table, j).lengths() == 0)
        unseen = max(unknown - missing, 0)
    words = np.flatnonzero((vocabulary.kinds == WORD) & ~is_empty)
    watched = words[np.argsort(-old[words], kind="stable")[:_WATCHED_WORDS]]
    old = np.append(old[watched], np.nan_to_num(missing_before, nan=missing))
    new = np.append(new[watched], missing)
    p, q = (np.column_stack([shares, 1 - shares]).clip(0, 1) for shares in (old, new))
    stability, chance = compare_shares(p, q, before.n_rows, now.n_rows)
    # Any of the words might have been among the commonest by luck.
    chance *= len(words) + 1
    of_unknown = _unknown_words(model.encoder.texts_in(table, j), before.n_rows)
    stability, chance = np.column_stack([[stability, chance], of_unknown])
    return _TextDrift(stability, chance, (missing_before, missing, unseen))


def _unknown_words(texts: Texts, n_trained: float) -> tuple[float, float]:
    """Return the stability index and the p-value of a rise in the unknown words.

    Texts in another language lower each common word's share only a little, but they
    bring many words that the vocabulary lacks.
    """
    vocabulary, column = texts.vocabulary, texts.column
    some = Texts(
        vocabulary, column.take(slice(None, None, -(-len(column) // _MOST_TEXTS)))
    )
    every = Vocabulary.of(some.distinct[0], False, 2**28)
    bag, is_word = Texts(every, some.column).bag, every.strings != ""
    is_unknown = is_word & (vocabulary.numbers(every.keys) < 0)
    n_words, n_unknown = bag @ (1.0 * is_word), bag @ (1.0 * is_unknown)
    expected, share = vocabulary.unknown_share, n_unknown.sum() / max(n_words.sum(), 1)
    if not share > expected:  # which is NaN in a model from before 0.4.0
        return 0.0, 1.0
    # This is the variance of a ratio of sums over independent rows. The training rows'
    # share is as unsure, for their number.
    squares = np.square(n_unknown - expected * n_words).sum()
    variance = squares / n_words.sum() ** 2 * (1 + len(n_words) / n_trained)
    p, q = (np.array([[own, 1 - own]]) for own in (expected, share))
    stability = compare_shares(p, q, n_trained, len(n_words))[0].item()
    return stability, float(special.ndtr((expected - share) / np.sqrt(variance)))


def shifts_toward(drift: Table, classes: Values, positive: int) -> Table:
    """Return the table with its shifts in the log-odds of one of two classes."""
    return (
        drift | {"shift": -drift["shift"]}
        if len(classes) == 2 and not positive
        else drift
    )


def drift_in_words(
    drift: Table, classes: Values, positive: int, most: int = 5
) -> list[str]:
    """Return a heading, and a line for each drifted column; or none if none has.

    ``drift`` is that method's table. The ``most`` that moved the score most are named.
    Of two classes, the lines speak of the one at the position ``positive``.
    """
    drift = shifts_toward(drift, classes, positive)
    found = np.flatnonzero(drift["drifted"])
    if not len(found):
        return []
    found = found[np.argsort(-np.abs(drift["shift"][found]), kind="stable")]
    lines = [
        f"{len(found):,} of {number_of(len(drift['feature']), 'column')} "
        f"{'has' if len(found) == 1 else 'have'} drifted since training:"
    ]
    for c in found[:most].tolist():
        missing, before = drift["missing"][c], drift["missing_before"][c]
        causes = []
        if abs(missing - before) >= 0.02:
            causes.append(f"{missing:.0%} missing, against {before:.0%} in training")
        if drift["unseen"][c] >= 0.02:
            causes.append(f"{drift['unseen'][c]:.0%} unseen values")
        causes = causes or [f"other values (stability {drift['stability'][c]:.2f})"]
        shift = drift["shift"][c]
        move = f"by up to {shift:.2f}"
        if len(classes) == 2:
            move = f"of {classes.tolist()[positive]!r} by {shift:+.2f}"
        moved = f" It moves the mean log-odds {move}." if np.isfinite(shift) else ""
        lines.append(f"  {drift['feature'][c]!r}: {'; '.join(causes)}.{moved}")
    return lines + [f"  and {len(found) - most:,} more."] * (len(found) > most)
