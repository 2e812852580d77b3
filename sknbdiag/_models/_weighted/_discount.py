"""Shrink fitted weights by as much as the training rows flattered them."""

import numpy as np

from ..._typing import Array
from ._solver import Solver

#: The nats of optimism for each effective parameter, on clean labels and on noise.
#: On noise it is twice Akaike's, since two rows that agree are each other's evidence.
CLEAN_OPTIMISM, NOISY_OPTIMISM = 0.4, 2.2
#: A model that gains only these nats over the prior, on noisy labels, is halved.
DOUBT = 3.0


def discounted(solver: Solver, searched: Array) -> Array:
    """Return the weights, with each family scaled to do best on new rows.

    By Stein's lemma, new rows lose more than the training rows by an amount in
    proportion to each family's scale and effective number of parameters. It is half
    as much again for the families that were ``searched`` for.
    """
    n_free, families, noise = solver.n_free, solver.prior.families, solver.noise()
    rate = CLEAN_OPTIMISM + (NOISY_OPTIMISM - CLEAN_OPTIMISM) * noise
    toll = rate * (solver.freedom() + 1) * np.where(searched, 1.5, 1)
    toll = np.append(np.zeros(n_free), toll)

    scales = Solver(solver.offsets, solver.terms[:n_free], solver.mass, len(families))
    for family in families:
        total = solver.combine(solver.weights[family.span], family.span.start)
        scales.terms[scales.extend(1, 1.0, 1e3)] = total
    scales.start_from(np.append(solver.weights[:n_free], np.ones(len(families))))
    scales.solve(toll=toll)

    gain = max(scales.prior_loss - scales.loss - toll @ scales.weights, 0) + 0.1
    belief = 1 / (1 + (DOUBT * noise / gain) ** 2)
    factors = scales.weights[n_free:].repeat([family.size for family in families])
    return belief * np.append(
        scales.weights[:n_free], solver.weights[n_free:] * factors
    )
