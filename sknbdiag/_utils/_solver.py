"""Newton's method for the weights of a sum of terms, by their log loss.

A term is a (classes - 1, rows) array: its value for each of a row's other classes less
that for the row's own. The first terms are the intercepts. The others' weights are
never negative, since a left-out count is lower in the row's own class, and a negative
weight would read the label off that.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from operator import iadd
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ._compile import kernel
from ._hessian import SampledHessian, square_of
from ._parallel import in_parts
from ._typing import Bools, Floats, Floats32, Ints, Values

#: The precision of the intercepts, which keeps a class of one row finite.
_INTERCEPT_RIDGE = 0.1
#: How many parameters' worth of trust a family's first ridge gets.
_RIDGE_TRUST = 1.0
#: A solve ends after these steps, or when a step gains less than these nats plus this
#: share of the loss.
_MOST_STEPS, _TOLERANCE, _RELATIVE_TOLERANCE = 40, 0.3, 1e-4


class FamilyPrior(NamedTuple):
    """A family's prior mean weight, and its ridge before the evidence tunes it."""

    mean: float
    ridge: float


class Family(NamedTuple):
    """The weights in ``span``: a common mean plus deviations of precision ``ridge``.

    The common mean has a unit-precision prior at that of ``first``.
    """

    span: slice
    first: FamilyPrior
    ridge: float

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    @property
    def coupling(self) -> float:
        """The precision is ``ridge`` on the diagonal, less this everywhere."""
        return self.ridge**2 / (self.ridge * self.size + 1)


@dataclass(frozen=True)
class Prior:
    """The Gaussian prior of the intercepts, and then of each family's weights."""

    n_intercepts: int
    families: tuple[Family, ...] = ()

    @cached_property
    def means(self) -> Floats:
        """Each weight's prior mean."""
        means = [np.full(family.size, family.first.mean) for family in self.families]
        return np.concatenate([np.zeros(self.n_intercepts), *means])

    def extended(self, size: int, first: FamilyPrior, ridge: float) -> "Prior":
        span = slice(len(self.means), len(self.means) + size)
        return replace(self, families=(*self.families, Family(span, first, ridge)))

    def times_precision(self, deviations: Floats) -> Floats:
        """Multiply a value of each weight by the precision matrix."""
        family_of, ridges, couplings = self._by_weight
        return (
            ridges * deviations
            - couplings * np.bincount(family_of, deviations)[family_of]
        )

    @cached_property
    def _by_weight(self) -> tuple[Ints, Floats, Floats]:
        """Each weight's family, with 0 for the intercepts; its ridge; its coupling."""
        sizes = [self.n_intercepts, *(family.size for family in self.families)]
        family_of = np.arange(len(sizes)).repeat(sizes)
        values = [
            (_INTERCEPT_RIDGE, 0),
            *((f.ridge, f.coupling) for f in self.families),
        ]
        ridges, couplings = np.array(values).T
        return family_of, ridges[family_of], couplings[family_of]

    def add_precision(self, hessian: Floats32, positions: Ints) -> None:
        """Add to a Hessian over rising positions, which begin with the intercepts."""
        diagonal = hessian.ravel()[:: len(positions) + 1]
        diagonal *= 1 + 1e-5  # more than rounding can take away
        diagonal += self._by_weight[1][positions]
        for family, part in zip(self.families, self._parts(positions), strict=True):
            hessian[part, part] -= family.coupling

    def _parts(self, positions: Ints) -> list[slice]:
        """Return where each family lies in rising positions."""
        starts = positions.searchsorted([family.span.start for family in self.families])
        return [slice(*span) for span in pairwise([*starts.tolist(), len(positions)])]

    def freedom(self, hessian: Floats32, positions: Ints) -> Floats:
        """Return the effective number of each family's deviations.

        ``hessian`` is that of the penalized loss over the weights in use. A deviation
        counts 1, less its posterior variance over its prior one.
        """
        factor, failed = lapack.spotrf(hessian.T, lower=True)
        if failed:
            root = np.zeros_like(factor)
        else:  # root.T @ root is the posterior covariance
            root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        freedom = []
        for family, span in zip(self.families, self._parts(positions), strict=True):
            part = root[span.start :, span]  # the rows above hold zeros
            of_mean = np.square(part.sum(axis=1)).sum() / family.size
            variance = np.einsum("ij,ij", part, part) - of_mean
            freedom.append(part.shape[1] - 1 - family.ridge * variance)
        return np.maximum(freedom, 0.0)

    def untuned(self) -> "Prior":
        families = (f._replace(ridge=f.first.ridge) for f in self.families)
        return replace(self, families=tuple(families))

    def tuned(self, weights: Floats, freedom: Floats) -> "Prior":
        """Move each ridge toward that of most evidence, by MacKay's (1992) update."""
        trust, families = _RIDGE_TRUST, []
        for family, effective in zip(self.families, freedom, strict=True):
            spread = family.size * weights[family.span].var()
            spread += trust / family.first.ridge
            families.append(family._replace(ridge=float((effective + trust) / spread)))
        return replace(self, families=tuple(families))


@dataclass(frozen=True)
class Problem:
    """The log loss of ``offsets`` plus a weighted sum of terms.

    ``offsets`` is a term of weight 1, and ``row_weights`` is (rows,). ``terms`` is
    (room, classes - 1, rows). It is the largest array of a fit, so it is allocated
    once and filled from the front: a term, once written, never changes.
    """

    offsets: Floats32
    row_weights: Floats32
    terms: Floats32

    def combine(self, weights: Floats, start: int = 0) -> Floats32:
        """Return the weighted sum of the terms from ``start`` on."""
        terms = self.terms[start : start + len(weights)].reshape(len(weights), -1)
        narrow = weights.astype(np.float32)
        parts = in_parts(
            lambda run: narrow[run] @ terms[run], len(terms), terms[0].size / 4
        )
        return reduce(iadd, parts).reshape(self.offsets.shape)

    def evaluate(self, margins: Floats32) -> "Scored":
        top = np.maximum(margins.max(axis=0), 0)
        # The floor keeps clear of subnormal numbers, which are slow.
        odds = np.exp(np.maximum(margins - top, -30))
        total = odds.sum(axis=0) + np.exp(np.maximum(-top, -30))
        loss = ((top + np.log(total)) * self.row_weights).sum(dtype=float)
        return Scored(margins, odds / total, float(loss))


class Scored(NamedTuple):
    """The other classes' log-odds and probabilities, shaped as terms, and the loss."""

    margins: Floats32
    probabilities: Floats32
    loss: float


@dataclass(frozen=True)
class Solution:
    """``weights`` for the first terms of a problem, and what they score.

    ``prior_loss`` is the loss with no terms. ``freedom`` is `Prior.freedom`, for the
    families that there were at the last `solve`, and ``hessian`` is its last step's.
    """

    problem: Problem
    prior: Prior
    weights: Floats
    scored: Scored
    prior_loss: float
    freedom: Floats
    hessian: SampledHessian | None = None

    @property
    def noise(self) -> float:
        """An estimate of the share of the prior's loss that is left on new rows."""
        n_parameters = self.freedom.sum() + len(self.freedom)
        return float(min((self.scored.loss + n_parameters) / self.prior_loss, 1))


def intercepts_only(
    offsets: Floats32,
    intercepts: Values,
    row_weights: Values,
    room: int,
) -> Solution:
    """Start with the ``intercepts`` at weight 0, and ``room`` for more terms."""
    terms = np.empty((len(intercepts) + room, *offsets.shape), np.float32)
    terms[: len(intercepts)] = intercepts
    problem = Problem(offsets, row_weights.astype(np.float32), terms)
    prior, scored = Prior(len(intercepts)), problem.evaluate(offsets)
    weights = np.zeros(len(intercepts))
    return Solution(
        problem, prior, weights, scored, max(scored.loss, 1e-9), np.zeros(0)
    )


def with_family(
    solution: Solution, size: int, first: FamilyPrior, fill: Callable[[Floats32], None]
) -> Solution:
    """Add ``size`` terms at weight 0, which ``fill`` writes into the array it gets."""
    prior = solution.prior.extended(size, first, first.ridge)
    fill(solution.problem.terms[prior.families[-1].span])
    weights = np.append(solution.weights, np.zeros(size))
    return replace(solution, prior=prior, weights=weights)


def with_only(solution: Solution, kept: Bools) -> Solution:
    """Drop the terms that are not ``kept``, which the intercepts must be.

    The others move up within the problem's array, as a copy could double a fit's
    memory. So ``solution`` is of no more use afterwards.
    """
    terms, prior = solution.problem.terms, Prior(solution.prior.n_intercepts)
    for place, position in enumerate(np.flatnonzero(kept).tolist()):
        if place < position:
            terms[place] = terms[position]
    for family in solution.prior.families:
        if size := int(kept[family.span].sum()):
            prior = prior.extended(size, family.first, family.ridge)
    return started_from(
        replace(solution, prior=prior, hessian=None), solution.weights[kept]
    )


def started_from(
    solution: Solution, weights: Floats, scales: tuple[float, ...] = (1.0,)
) -> Solution:
    """Move to the best of some falling multiples of the weights."""
    problem, prior = solution.problem, solution.prior
    direction, least = problem.combine(weights), np.inf
    for scale in scales:
        scored = problem.evaluate(problem.offsets + scale * direction)
        deviations = scale * weights - prior.means
        penalty = float(deviations @ prior.times_precision(deviations)) / 2
        if scored.loss + penalty > least:
            break
        least = scored.loss + penalty
        solution = replace(solution, weights=scale * weights, scored=scored)
    return solution


def with_row_weights(solution: Solution, row_weights: Floats32) -> Solution:
    """Solve again with other weights on the rows, such as 0 on a fold's."""
    problem = replace(solution.problem, row_weights=row_weights)
    scored = problem.evaluate(solution.scored.margins)
    return solve(replace(solution, problem=problem, scored=scored, hessian=None))


def class_covariance(
    terms: Floats32, probabilities: Floats32, roots: Floats32
) -> Floats32:
    """Return the loss's exact Hessian on some rows, and overwrite their ``terms``.

    It is the terms' covariance over the classes, the own class's value being 0.
    ``roots`` is the square roots of the rows' weights.
    """
    means = np.einsum("tcr,cr->tr", terms, probabilities)
    terms -= means[:, None]
    terms *= np.sqrt(probabilities) * roots
    means *= np.sqrt(np.maximum(1 - probabilities.sum(axis=0), 0)) * roots
    flat = terms.reshape(len(terms), -1)
    return flat @ flat.T + means @ means.T


def solve(
    solution: Solution, n_tunings: int = 0, l1_penalty: Floats | float = 0.0
) -> Solution:
    """Step to the minimum, tuning the ridges ``n_tunings`` times on the way.

    Each weight adds its ``l1_penalty`` times itself to the objective.
    """
    for _ in range(_MOST_STEPS):
        step = _newton_step(solution, l1_penalty)
        solution = step.solution
        enough = _TOLERANCE + _RELATIVE_TOLERANCE * solution.scored.loss
        if n_tunings and step.gain < 10 * enough:
            n_tunings -= 1
            prior = solution.prior.tuned(solution.weights, step.freedom())
            solution = replace(solution, prior=prior)
        elif step.gain < enough:
            break
    return replace(solution, freedom=step.freedom())


class _Step(NamedTuple):
    """Where a step ended, what it gained, and its Hessian over ``active`` weights."""

    solution: Solution
    gain: float
    active: Ints
    hessian: Floats32

    def freedom(self) -> Floats:
        prior, active = self.solution.prior, self.active
        in_use = (self.solution.weights[active] > 0) | (active < prior.n_intercepts)
        used = np.flatnonzero(in_use)
        return prior.freedom(square_of(self.hessian, used), active[used])


def _newton_step(solution: Solution, l1_penalty: Floats | float) -> _Step:
    """Take a Newton step, halved until it gains a tenth of what its slope promises."""
    problem, prior, weights = solution.problem, solution.prior, solution.weights
    margins, probabilities, loss = solution.scored
    terms = problem.terms[: len(weights)].reshape(len(weights), -1)
    penalty_slope = prior.times_precision(weights - prior.means) + l1_penalty
    errors = probabilities * problem.row_weights
    parts = in_parts(
        lambda run: terms[run] @ errors.ravel(), len(terms), errors.size / 4
    )
    slope = np.concatenate(parts) + penalty_slope
    lowest = -weights
    lowest[: prior.n_intercepts] = -np.inf
    # A weight at 0 whose slope pushes it down stays there, and costs nothing.
    active = np.flatnonzero((lowest < 0) | (slope < 0))
    sampled = solution.hessian
    is_fresh = False
    if sampled is None or not sampled.serves_at(loss):
        variances = (errors * (1 - probabilities)).ravel()
        sampled, is_fresh = SampledHessian.drawn_at(loss, variances, len(active)), True
    sampled = sampled.including(terms, active)
    solution, hessian = replace(solution, hessian=sampled), sampled.over(active)
    prior.add_precision(hessian, active)

    step, part = np.zeros(len(slope)), np.zeros(len(active))
    descend(hessian, slope[active].astype(np.float32), lowest[active], part)
    step[active] = part
    direction = problem.combine(step)
    penalty_curve = step @ prior.times_precision(step) / 2
    for scale in (0.5**k for k in range(12)):
        scored = problem.evaluate(margins + scale * direction)
        gain = loss - scored.loss - scale * (penalty_slope @ step)
        gain -= scale**2 * penalty_curve
        if gain >= -0.1 * scale * (slope @ step):
            weights = weights + scale * step
            weights[np.abs(weights) < 1e-6] = 0
            moved = replace(solution, weights=weights, scored=scored)
            return _Step(moved, float(gain), active, hessian)
        if not is_fresh:  # a short step on an old Hessian would pass for the end
            return _newton_step(replace(solution, hessian=None), l1_penalty)
    return _Step(solution, 0.0, active, hessian)


@kernel
def descend(hessian: Floats32, slope: Floats32, lowest: Floats, step: Floats) -> None:
    """Minimize slope·step + step·hessian·step / 2 over ``step >= lowest``.

    This is coordinate descent from ``step = 0``, and it overwrites ``slope``. All three
    vectors are as long as the square ``hessian``.
    """
    total = 0.0
    for _ in range(200):
        gain = 0.0
        for j in range(len(step)):
            move = max(-slope[j] / hessian[j, j], lowest[j] - step[j])
            if move != 0:
                gain -= move * (slope[j] + move * hessian[j, j] / 2)
                step[j] += move
                for k in range(len(step)):
                    slope[k] += np.float32(move) * hessian[j, k]
        total += gain
        if gain <= 1e-3 * total:
            break
