"""The tables of features, of feature pairs and of value pairs."""

import numpy as np
from scipy import special, stats

from .._encoding._encoder import Encoder
from .._measures import (
    cancellation,
    entropy_terms,
    information_loss_terms,
    likelihood_error,
    ratio,
    relative_error,
)
from .._models._evidence import DECIMALS, Cells, Evidence
from .._typing import Array, Table
from ._row_errors import contenders
from ._survey import Survey


def features_table(evidence: Evidence, encoder: Encoder) -> Table:
    observed = evidence.observed
    likelihoods = ratio(evidence.counts.singles, observed[:, evidence.feature_of])
    entropies = evidence.by_feature(entropy_terms(likelihoods))
    return {
        "feature": encoder.names.copy(),
        "entropy": (entropies * ratio(observed, observed.sum(axis=0))).sum(axis=0),
        "information": evidence.class_information.copy(),
    }


def pairs_table(
    evidence: Evidence, encoder: Encoder, survey: Survey
) -> tuple[Table, Array]:
    """Return the table of pairs, most harmful first, and each line's pair index."""
    layout, (strength, ratios) = evidence.layout, evidence.measures
    loss, d2, largest = np.zeros((3, len(survey.gain)))
    signed, absolute = survey.score_errors.copy()
    for run, a, b, cells in evidence.chunks():
        pairs, usable = layout.pair_at(a, b), evidence.usable[a] & evidence.usable[b]
        joint, naive = _likelihoods(cells)
        prior = ratio(cells.n_c, cells.n_c.sum(axis=0))
        np.add.at(loss, pairs, information_loss_terms(joint, naive, prior))
        first, second = contenders((prior * naive).T)
        errors, each = relative_error(joint, naive), np.arange(len(a))
        np.add.at(d2, pairs, np.abs(errors[first, each] - errors[second, each]))
        np.maximum.at(largest, pairs, strength[:, run].max(axis=0).astype(float))
        if evidence.n_classes == 2:
            share = cells.n_ab.sum(axis=0) * usable / evidence.counts.classes.sum()
            theirs, ours = np.log(ratios[:, run])
            np.add.at(signed, pairs, share * np.abs(ours - theirs))
            np.add.at(absolute, pairs, share * (np.abs(ours) + np.abs(theirs)))
    p_values = _g_test(evidence)
    names = encoder.names[layout.features]
    table = {
        "feature_a": names[layout.pairs[0]],
        "feature_b": names[layout.pairs[1]],
        "gain": survey.gain,
        "cmi": evidence.conditional_information,
        "information_loss": loss,
        "d2": d2,
        "mean_score_error": signed,
        "cancellation": cancellation(signed, absolute),
        "max_epsilon": largest,
        "p_value": p_values,
        "q_value": stats.false_discovery_control(p_values),
    }
    order = np.argsort(-survey.gain.round(DECIMALS), kind="stable")
    return {name: column[order] for name, column in table.items()}, order


def _likelihoods(cells: Cells) -> tuple[Array, Array]:
    """Return the unsmoothed P(ξ|c) and P_NB(ξ|c)."""
    n_c = np.where(cells.n_c > 0, cells.n_c, 1)
    return cells.n_ab / n_c, (cells.n_a / n_c) * (cells.n_b / n_c)


def _g_test(evidence: Evidence) -> Array:
    """Return each pair's p-value for independence within every class."""
    i, j = evidence.layout.pairs
    by_slot, by_feature = evidence.margins
    starts = evidence.layout.slot_offsets[:-1]
    free = np.maximum(np.add.reduceat(by_slot > 0, starts, axis=1, dtype=int) - 1, 0)
    freedom = (free[:, i, j] * free[:, j, i]).sum(axis=0)
    statistic = 2 * by_feature[:, i, j].sum(axis=0) * evidence.conditional_information
    return np.where(freedom > 0, special.chdtrc(np.maximum(freedom, 1), statistic), 1.0)


def schemata_table(
    evidence: Evidence,
    encoder: Encoder,
    classes: Array,
    top: int | None,
    positions: tuple[int, int] | None,
) -> Table:
    """Return value pairs by falling abs(ε), of all features or of two ``positions``."""
    layout = evidence.layout
    keys, strengths = np.empty(0, int), np.empty(0)
    for run, a, b, cells in evidence.chunks():
        wanted = evidence.usable[a] & evidence.usable[b]
        if positions is not None:
            wanted &= layout.pair_at(a, b) == layout.pair_of(*np.sort(positions))
        if not wanted.any():
            continue
        strength = np.abs(evidence.measure(cells)[0][:, wanted]).T.ravel().round(9)
        found = np.arange(run.start, run.stop)[wanted, None] * len(classes)
        keys = np.append(keys, found + np.arange(len(classes)))
        strengths = np.append(strengths, strength)
        if top is not None and len(keys) > top:
            best = np.sort(np.argsort(-strengths, kind="stable")[:top])
            keys, strengths = keys[best], strengths[best]
    cell, c = np.divmod(keys[np.argsort(-strengths, kind="stable")], len(classes))
    slots = layout.slots_of(cell)
    cells, own = evidence.cells(*slots), (c, np.arange(len(c)))
    joint, naive = (values[own] for values in _likelihoods(cells))
    significance, ratios = evidence.measure(cells)
    if positions is not None and positions[0] > positions[1]:
        slots = slots[1], slots[0]
    return encoder.pair_columns(*(layout.level_of[s] for s in slots)) | {
        "class": classes[c],
        "count": cells.n_ab[own],
        "expected": naive * cells.n_c[own],
        "likelihood_error": likelihood_error(joint, naive),
        "relative_error": relative_error(joint, naive),
        "score_error": np.log(ratios[own]),
        "epsilon": significance[own],
    }
