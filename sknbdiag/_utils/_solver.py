"""Non-negative logistic regression with group ridges, by Newton's method.

`WeightedGNB` stacks its base learners with this, and the diagnostics use it to reweight
naive Bayes. A caller starts with `intercepts_only`, adds penalty groups of inputs with
`with_group`, and calls `solve`. It can then add more groups and solve again.

An *input* is one model's class scores, and has one weight for all the classes. It is
held as a (classes - 1, rows) array of *margins*: the score of each of a row's other
classes, less that of its own class. The first inputs are the intercepts.

The other weights are never negative. A leave-one-out count is lower in the row's own
class, so a negative weight could read the label from it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ._compile import kernel
from ._hessian import SampledHessian, square_of
from ._parallel import in_parts
from ._typing import Bools, Floats, Floats32, Ints, Values

#: The precision of the intercepts, which keeps a class of one row finite.
_INTERCEPT_RIDGE = 0.1
#: When a ridge is tuned, its initial value counts as much as this many parameters.
_RIDGE_PRIOR_COUNT = 1.0
#: A solve ends after these steps, or when a step gains less than these nats plus this
#: share of the loss. The next step would gain about a tenth of that.
_MOST_STEPS, _TOLERANCE, _RELATIVE_TOLERANCE = 40, 0.3, 1e-3


class GroupPrior(NamedTuple):
    """A penalty group's prior mean weight, and its ridge before that is tuned."""

    mean: float
    ridge: float


class PenaltyGroup(NamedTuple):
    """The weights in ``span``, which a ``ridge`` pulls toward their common mean.

    That mean is free too, with a prior of precision 1 at ``initial.mean``. It is
    integrated out, so it appears only through `coupling`.
    """

    span: slice
    initial: GroupPrior
    ridge: float

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    @property
    def coupling(self) -> float:
        """The group's precision matrix is ``ridge`` × I, less this in every entry."""
        return self.ridge**2 / (self.ridge * self.size + 1)


@dataclass(frozen=True)
class Prior:
    """The Gaussian prior of the intercepts, and then of each group's weights."""

    n_intercepts: int
    groups: tuple[PenaltyGroup, ...] = ()

    @cached_property
    def means(self) -> Floats:
        """Each weight's prior mean."""
        means = [np.full(group.size, group.initial.mean) for group in self.groups]
        return np.concatenate([np.zeros(self.n_intercepts), *means])

    def extended(self, size: int, initial: GroupPrior, ridge: float) -> "Prior":
        """Return the prior with one more group, of ``size`` weights."""
        span = slice(len(self.means), len(self.means) + size)
        return replace(self, groups=(*self.groups, PenaltyGroup(span, initial, ridge)))

    def times_precision(self, deviations: Floats) -> Floats:
        """Multiply a value of each weight by the precision matrix."""
        group_of, ridges, couplings = self._by_weight
        return (
            ridges * deviations
            - couplings * np.bincount(group_of, deviations)[group_of]
        )

    @cached_property
    def _by_weight(self) -> tuple[Ints, Floats, Floats]:
        """Each weight's group, with 0 for an intercept, and its ridge and coupling."""
        sizes = [self.n_intercepts, *(group.size for group in self.groups)]
        group_of = np.arange(len(sizes)).repeat(sizes)
        values = [
            (_INTERCEPT_RIDGE, 0),
            *((f.ridge, f.coupling) for f in self.groups),
        ]
        ridges, couplings = np.array(values).T
        return group_of, ridges[group_of], couplings[group_of]

    def add_precision(self, hessian: Floats32, positions: Ints) -> None:
        """Add the precision matrix to the Hessian of some weights, in place.

        Their ``positions`` rise, and begin with the intercepts.
        """
        diagonal = hessian.ravel()[:: len(positions) + 1]
        diagonal *= 1 + 1e-5  # This keeps it positive definite despite rounding.
        diagonal += self._by_weight[1][positions]
        for group, part in zip(self.groups, self._parts(positions), strict=True):
            hessian[part, part] -= group.coupling

    def _parts(self, positions: Ints) -> list[slice]:
        """Return the slice of some rising ``positions`` that each group has."""
        starts = positions.searchsorted([group.span.start for group in self.groups])
        return [slice(*span) for span in pairwise([*starts.tolist(), len(positions)])]

    def degrees_of_freedom(self, hessian: Floats32, positions: Ints) -> Floats:
        """Return each group's effective number of deviations from its common mean.

        ``hessian`` is that of the penalized loss, over the weights in use. A deviation
        counts as 1, less its posterior variance over its prior variance. So it counts
        fully if the data decide it, and not at all if the ridge does.
        """
        factor, failed = lapack.spotrf(hessian.T, lower=True)
        if failed:
            root = np.zeros_like(factor)
        else:  # root.T @ root is the posterior covariance
            root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
        degrees_of_freedom = []
        for group, span in zip(self.groups, self._parts(positions), strict=True):
            part = root[span.start :, span]  # the rows above hold zeros
            of_mean = np.square(part.sum(axis=1)).sum() / group.size
            variance = np.einsum("ij,ij", part, part) - of_mean
            degrees_of_freedom.append(part.shape[1] - 1 - group.ridge * variance)
        return np.maximum(degrees_of_freedom, 0.0)

    def untuned(self) -> "Prior":
        """Return the prior with every ridge back at its initial value."""
        groups = (f._replace(ridge=f.initial.ridge) for f in self.groups)
        return replace(self, groups=tuple(groups))

    def tuned(self, weights: Floats, degrees_of_freedom: Floats) -> "Prior":
        """Move each ridge toward the highest marginal likelihood (MacKay 1992)."""
        prior_count, groups = _RIDGE_PRIOR_COUNT, []
        for group, effective in zip(self.groups, degrees_of_freedom, strict=True):
            spread = group.size * weights[group.span].var()
            spread += prior_count / group.initial.ridge
            groups.append(
                group._replace(ridge=float((effective + prior_count) / spread))
            )
        return replace(self, groups=tuple(groups))


@dataclass(frozen=True)
class Problem:
    """The log loss of ``offsets`` plus a weighted sum of inputs.

    ``offsets`` is (classes - 1, rows), an input whose weight is fixed at 1, and
    ``row_weights`` is (rows,). ``design`` is the (room, classes - 1, rows) design
    matrix. It is the largest array of a fit, so it is allocated once and filled from
    the front. Only `with_only` moves an input once it is written.
    """

    offsets: Floats32
    row_weights: Floats32
    design: Floats32

    def combine(self, weights: Floats, start: int = 0) -> Floats32:
        """Return the margins of the inputs from ``start`` on, at these weights."""
        design = self.design[start : start + len(weights)].reshape(len(weights), -1)
        used = np.flatnonzero(weights)  # Half of a stack's weights are often 0.
        narrow, out = (
            weights[used].astype(np.float32),
            np.zeros_like(self.offsets, order="C"),
        )
        in_parts(
            lambda part: _add_inputs(
                design, used, narrow, out.ravel()[part], part.start
            ),
            out.size,
            len(used) / 4,
        )
        return out

    def evaluate(self, margins: Floats32) -> "Scored":
        """Return the probabilities and the loss of (classes - 1, rows) ``margins``."""
        # Subtracting a row's top score guards against overflow, which is seldom near.
        top = (
            np.maximum(margins.max(axis=0), 0) if margins.max() > 60 else np.float32(0)
        )
        odds = margins - top
        # The floor keeps clear of subnormal numbers, which are slow.
        np.exp(odds.clip(-30, 60, out=odds), out=odds)
        total = odds.sum(axis=0) + np.exp(np.maximum(-top, -30))
        odds /= total
        loss = ((top + np.log(total)) * self.row_weights).sum(dtype=float)
        return Scored(margins, odds, float(loss))


class Scored(NamedTuple):
    """The (classes - 1, rows) margins and probabilities, and their log loss."""

    margins: Floats32
    probabilities: Floats32
    loss: float


@dataclass(frozen=True)
class Solution:
    """The ``weights`` of the inputs that a problem has so far, and what they score.

    ``prior_loss`` is the loss of the offsets alone. ``degrees_of_freedom`` has an entry
    for each group that there was at the last `solve`. ``hessian`` is that of its last
    step, which the next solve may use again.
    """

    problem: Problem
    prior: Prior
    weights: Floats
    scored: Scored
    prior_loss: float
    degrees_of_freedom: Floats
    hessian: SampledHessian | None = None

    @property
    def noise(self) -> float:
        """An estimate of the share of the prior's loss that is left on new rows."""
        n_parameters = self.degrees_of_freedom.sum() + len(self.degrees_of_freedom)
        return float(min((self.scored.loss + n_parameters) / self.prior_loss, 1))


def intercepts_only(
    offsets: Floats32,
    intercepts: Values,
    row_weights: Values,
    room: int,
) -> Solution:
    """Start a problem with the ``intercepts`` at weight 0, and ``room`` for more."""
    design = np.empty((len(intercepts) + room, *offsets.shape), np.float32)
    design[: len(intercepts)] = intercepts
    problem = Problem(offsets, row_weights.astype(np.float32), design)
    prior, scored = Prior(len(intercepts)), problem.evaluate(offsets)
    weights = np.zeros(len(intercepts))
    return Solution(
        problem, prior, weights, scored, max(scored.loss, 1e-9), np.zeros(0)
    )


def with_group(
    solution: Solution,
    size: int,
    initial: GroupPrior,
    fill: Callable[[Floats32], None],
) -> Solution:
    """Add a penalty group of ``size`` inputs, at weight 0.

    ``fill`` writes them straight into its part of the design matrix, which spares a
    copy of the largest array.
    """
    prior = solution.prior.extended(size, initial, initial.ridge)
    fill(solution.problem.design[prior.groups[-1].span])
    weights = np.append(solution.weights, np.zeros(size))
    return replace(solution, prior=prior, weights=weights)


def with_only(solution: Solution, kept: Bools) -> Solution:
    """Drop the inputs that are not ``kept``. The intercepts must be kept.

    This modifies the design matrix in place, since a copy could double a fit's memory.
    So the old ``solution`` cannot be used afterwards.
    """
    design, prior = solution.problem.design, Prior(solution.prior.n_intercepts)
    for index, position in enumerate(np.flatnonzero(kept).tolist()):
        if index < position:
            design[index] = design[position]
    for group in solution.prior.groups:
        if size := int(kept[group.span].sum()):
            prior = prior.extended(size, group.initial, group.ridge)
    return started_from(
        replace(solution, prior=prior, hessian=None), solution.weights[kept]
    )


def started_from(
    solution: Solution, weights: Floats, scales: tuple[float, ...] = (1.0,)
) -> Solution:
    """Start from the best multiple of ``weights``, among some falling ``scales``."""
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
    design: Floats32, probabilities: Floats32, roots: Floats32
) -> Floats32:
    """Return the loss's exact Hessian on some rows. This overwrites their ``design``.

    It is the inputs' covariance over the classes, where a row's own class has the
    margin 0. ``roots`` is (rows,), the square roots of the rows' weights.
    """
    # Subtracting this multiple of the mean makes up for the own class, which has no
    # entry in the design. So one matrix product is enough.
    own = np.sqrt(np.maximum(1 - probabilities.sum(axis=0), 0))
    design -= np.einsum("tcr,cr->tr", design, probabilities / (1 + own))[:, None]
    design *= np.sqrt(probabilities) * roots
    flat = design.reshape(len(design), -1)
    return flat @ flat.T


def solve(
    solution: Solution, n_tunings: int = 0, l1_penalty: Floats | float = 0.0
) -> Solution:
    """Take Newton steps to the minimum, tuning the ridges ``n_tunings`` times.

    A tuning comes whenever the steps have nearly converged. Each weight adds its
    ``l1_penalty`` times itself to the objective.
    """
    for _ in range(_MOST_STEPS):
        step = _newton_step(solution, l1_penalty)
        solution = step.solution
        enough = _TOLERANCE + _RELATIVE_TOLERANCE * solution.scored.loss
        if n_tunings and step.gain < 10 * enough:
            n_tunings -= 1
            prior = solution.prior.tuned(solution.weights, step.degrees_of_freedom())
            solution = replace(solution, prior=prior)
        elif step.gain < enough:
            break
    return replace(solution, degrees_of_freedom=step.degrees_of_freedom())


class _Step(NamedTuple):
    """Where a step ended, what it gained, and its Hessian over ``active`` weights."""

    solution: Solution
    gain: float
    active: Ints
    hessian: Floats32

    def degrees_of_freedom(self) -> Floats:
        prior, active = self.solution.prior, self.active
        in_use = (self.solution.weights[active] > 0) | (active < prior.n_intercepts)
        used = np.flatnonzero(in_use)
        return prior.degrees_of_freedom(square_of(self.hessian, used), active[used])


def _newton_step(solution: Solution, l1_penalty: Floats | float) -> _Step:
    """Take a Newton step, halved until it gains a tenth of what its slope promises."""
    problem, prior, weights = solution.problem, solution.prior, solution.weights
    margins, probabilities, loss = solution.scored
    design = problem.design[: len(weights)].reshape(len(weights), -1)
    penalty_gradient = prior.times_precision(weights - prior.means) + l1_penalty
    errors = probabilities * problem.row_weights
    parts = in_parts(
        lambda chunk: design[chunk] @ errors.ravel(), len(design), errors.size / 4
    )
    gradient = np.concatenate(parts) + penalty_gradient
    lowest = -weights
    lowest[: prior.n_intercepts] = -np.inf
    # A weight at 0 whose gradient pushes it down stays there, and costs nothing.
    active = np.flatnonzero((lowest < 0) | (gradient < 0))
    sampled = solution.hessian
    is_fresh = False
    if sampled is None or not sampled.is_valid_at(loss):
        variances = (errors * (1 - probabilities)).ravel()
        sampled, is_fresh = SampledHessian.drawn_at(loss, variances, len(active)), True
    sampled = sampled.including(design, active)
    solution, hessian = replace(solution, hessian=sampled), sampled.over(active)
    prior.add_precision(hessian, active)

    step, part = np.zeros(len(gradient)), np.zeros(len(active))
    descend(hessian, gradient[active].astype(np.float32), lowest[active], part)
    step[active] = part
    direction = problem.combine(step)
    penalty_curvature = step @ prior.times_precision(step) / 2
    for scale in (0.5**k for k in range(12)):
        scored = problem.evaluate(margins + scale * direction)
        gain = loss - scored.loss - scale * (penalty_gradient @ step)
        gain -= scale**2 * penalty_curvature
        if gain >= -0.1 * scale * (gradient @ step):
            weights = weights + scale * step
            weights[np.abs(weights) < 1e-6] = 0
            moved = replace(solution, weights=weights, scored=scored)
            return _Step(moved, float(gain), active, hessian)
        if not is_fresh:  # A short step on an old Hessian would look like convergence.
            return _newton_step(replace(solution, hessian=None), l1_penalty)
    return _Step(solution, 0.0, active, hessian)


@kernel
def _add_inputs(
    design: Floats32, used: Ints, weights: Floats32, out: Floats32, first: int
) -> None:
    """Add ``weights @ design[used]`` to ``out``, which begins at entry ``first``."""
    # Four inputs are taken at a time, so that `out` is read and written less often.
    for k in range(0, len(used), 4):
        last = len(used) - 1
        i, j, m = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = design[used[k]], design[used[i]], design[used[j]], design[used[m]]
        p, q = weights[k], weights[i] * np.float32(i > k)
        r, s = weights[j] * np.float32(j > i), weights[m] * np.float32(m > j)
        for e in range(len(out)):
            at = np.uintp(first + e)
            out[e] += p * a[at] + q * b[at] + (r * c[at] + s * d[at])


@kernel
def descend(
    hessian: Floats32, gradient: Floats32, lowest: Floats, step: Floats
) -> None:
    """Minimize gradient·step + step·hessian·step / 2 over ``step >= lowest``.

    This is coordinate descent from ``step = 0``, which keeps the weights from going
    negative. It overwrites ``gradient``. All three vectors are as long as the square
    ``hessian``.
    """
    total = 0.0
    for _ in range(200):
        gain = 0.0
        for j in range(len(step)):
            move = max(-gradient[j] / hessian[j, j], lowest[j] - step[j])
            if move != 0:
                gain -= move * (gradient[j] + move * hessian[j, j] / 2)
                step[j] += move
                for k in range(len(step)):
                    gradient[k] += np.float32(move) * hessian[j, k]
        total += gain
        if gain <= 1e-3 * total:
            break
