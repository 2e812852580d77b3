"""Newton's method for the weights of the terms."""

import numpy as np

from ..._typing import Array
from ._kernels import descend, gather
from ._prior import Prior
from ._rows import thinned

MAX_STEPS = 40
#: A solve ends when a step gains less than these nats, plus this share of the loss.
TOLERANCE, RELATIVE_TOLERANCE = 0.3, 1e-4
#: The Hessian comes from this many entries, or from as many as this many passes cost.
HESSIAN_ENTRIES, HESSIAN_PASSES = 600, 30


class Solver:
    """Minimizes penalized log loss over the weights of a growing set of terms.

    A term is a (rivals, rows) array: its value for each other class less that for
    the row's own. The first terms are the ``intercepts``. The others' weights are
    never negative, since a left-out count is lower in the row's own class, and a
    negative weight would read the label off that.
    """

    def __init__(
        self, offsets: Array, intercepts: Array, mass: Array, room: int
    ) -> None:
        self.offsets, self.mass = offsets, mass.astype(np.float32)
        self.n_free = len(intercepts)
        self.terms = np.empty((self.n_free + room, *offsets.shape), np.float32)
        self.terms[: self.n_free] = intercepts
        self.prior, self.weights = Prior(self.n_free), np.zeros(self.n_free)
        self._margins = offsets
        self.loss, self.rivals = self.evaluate(offsets)
        self.prior_loss = max(self.loss, 1e-9)
        self._freedom: Array | None = None

    def extend(self, size: int, mean: float, ridge: float) -> slice:
        """Add a family at weight 0. The caller fills that span of ``terms``."""
        self.weights = np.append(self.weights, np.zeros(size))
        return self.prior.extend(size, mean, ridge)

    def combine(self, weights: Array, start: int = 0) -> Array:
        """Return the weighted sum of the terms from ``start`` on."""
        terms = self.terms[start : start + len(weights)].reshape(len(weights), -1)
        return (weights.astype(np.float32) @ terms).reshape(self.offsets.shape)

    def evaluate(self, margins: Array) -> tuple[float, Array]:
        """Return the summed log loss, and the (rivals, rows) probabilities."""
        top = np.maximum(margins.max(axis=0), 0)
        # The floor keeps clear of subnormal numbers, which are slow.
        odds = np.exp(np.maximum(margins - top, -30))
        total = odds.sum(axis=0) + np.exp(np.maximum(-top, -30))
        loss = ((top + np.log(total)) * self.mass).sum(dtype=float)
        return float(loss), odds / total

    def start_from(self, weights: Array, scales: tuple[float, ...] = (1.0,)) -> None:
        """Move to the best of some falling multiples of the weights."""
        direction, least = self.combine(weights), np.inf
        for scale in scales:
            margins, deviations = self.offsets + scale * direction, scale * weights
            loss, rivals = self.evaluate(margins)
            deviations -= self.prior.means
            objective = loss + float(deviations @ self.prior.pull(deviations)) / 2
            if objective > least:
                break
            least, self.weights = objective, scale * weights
            self._margins, self.loss, self.rivals = margins, loss, rivals

    def solve(self, n_tunings: int = 0, toll: Array | float = 0.0) -> None:
        """Step to the minimum, tuning the ridges ``n_tunings`` times on the way.

        Each weight adds ``toll`` times itself to the objective.
        """
        for _ in range(MAX_STEPS):
            gain = self._step(toll)
            enough = TOLERANCE + RELATIVE_TOLERANCE * self.loss
            if n_tunings and gain < 10 * enough:
                n_tunings -= 1
                self.prior.tune(self.weights, self.freedom())
            elif gain < enough:
                break

    def freedom(self) -> Array:
        """Return the effective number of each family's deviations, at the last step."""
        if self._freedom is None:
            active = self._active
            used = np.flatnonzero((self.weights[active] > 0) | (active < self.n_free))
            hessian = self._hessian[used].take(used, axis=1)
            self._freedom = self.prior.freedom(hessian, active[used])
        return self._freedom

    def noise(self) -> float:
        """Estimate the share of the prior's loss that is left on new rows."""
        parameters = self.freedom().sum() + len(self.prior.families)
        return float(min((self.loss + parameters) / self.prior_loss, 1))

    def _step(self, toll: Array | float) -> float:
        """Take a Newton step, halved until it gains enough. Return the gain."""
        terms = self.terms[: len(self.weights)].reshape(len(self.weights), -1)
        pull = self.prior.pull(self.weights - self.prior.means) + toll
        pressure = self.rivals * self.mass
        slope = terms @ pressure.ravel() + pull
        lowest = -self.weights
        lowest[: self.n_free] = -np.inf
        active = np.flatnonzero((lowest < 0) | (slope < 0))
        hessian = _curvature(terms, active, (pressure * (1 - self.rivals)).ravel())
        self.prior.add_precision(hessian, active)
        self._active, self._hessian, self._freedom = active, hessian, None

        step, part = np.zeros(len(slope)), np.zeros(len(active))
        descend(hessian, slope[active].astype(np.float32), lowest[active], part)
        step[active] = part
        direction, bend = self.combine(step), step @ self.prior.pull(step) / 2
        for scale in (0.5**k for k in range(12)):
            margins = self._margins + scale * direction
            loss, rivals = self.evaluate(margins)
            gain = self.loss - loss - scale * (pull @ step) - scale**2 * bend
            if gain >= -0.1 * scale * (slope @ step):
                self.weights = self.weights + scale * step
                self.weights[np.abs(self.weights) < 1e-6] = 0
                self._margins, self.loss, self.rivals = margins, loss, rivals
                return float(gain)
        return 0.0


def _curvature(terms: Array, active: Array, variances: Array) -> Array:
    """Estimate the loss's Hessian from the entries that add most to it.

    It leaves out the covariance of two rivals, which the line search makes up for.
    """
    size = max(HESSIAN_ENTRIES, len(variances) * HESSIAN_PASSES / len(active))
    drawn, chances = thinned(variances, size, 1e-3)
    part = np.empty((len(active), len(drawn)), np.float32)
    scales = np.sqrt(variances[drawn] / chances).astype(np.float32)
    gather(terms, active, drawn, scales, part)
    return part @ part.T
