"""The stages of a fit: count, weigh, then correct what is left."""

import math
from collections.abc import Sequence

import numpy as np

from ..._base import Settings
from ..._counts._counting import Batch, count_singles
from ..._encoding._encoder import Encoder
from ..._typing import Array
from .._prior import estimated_prior, given_prior
from . import _budget
from ._assembly import Assembly
from ._budget import MAX_FEATURES, MAX_PAIRED, MAX_PAIRS
from ._counted import Counted, CountedPairs
from ._discount import discounted
from ._grid import Grid
from ._levels import Levels, class_cuts, cut_groups, even_groups
from ._pool import Pool
from ._residual import Residuals, Stepped
from ._rows import Rows, distinct_rows, sample_rows
from ._search import (
    Search,
    best,
    candidate_triples,
    dependent_pairs,
    leading_features,
    subsets,
)
from ._solver import Solver
from ._tables import recode

#: The rounds of residual terms, and the most terms of each order in a round.
ROUNDS, PER_ROUND = 3, 30
#: The most runs of bins, and of categories, in each grid.
SINGLE_GRID, PAIR_GRID, SHARP_GRID, COARSE_GRID = (48, 2**62), (12, 48), (8, 64), (4, 8)
#: Each blur's width, as a share of a feature's bins.
SINGLE_WIDTH, TREND_WIDTH, PAIR_WIDTH = 0.04, 0.5, 0.11
#: By order, the fewest and most bins and the least width of a fine residual term.
FINE_GRIDS = {2: (12, 48, 0.0), 3: (8, 12, 0.12)}
#: Within those bounds, its rows per cell, and its blur in bins.
FINE_ROWS, FINE_BLUR = 4, 0.8
#: So wide a blur flattens a trend by about this factor, which is then undone.
TREND_SCALE = 5.0
#: A cell's pseudo-count at ``alpha=1``.
PSEUDO = 0.7
#: What single precision can work with.
ALPHA_RANGE, MAX_WEIGHT = (1e-3, 1e9), 1e15
#: The prior mean of the singles' weights.
SINGLE_MEAN = 0.7
#: Each family's ridge, before it is tuned.
SINGLE_RIDGE, TREND_RIDGE, PAIR_RIDGE, STEP_RIDGE = 10.0, 25.0, 7.0, 10.0
#: How often the ridges are tuned, in the first solve and in each later one.
TUNINGS, STEP_TUNINGS = 2, 1


class Learner:
    """One fit. The leading features are numbered from 0, as are their levels."""

    def __init__(self, settings: Settings, batch: Batch, encoder: Encoder) -> None:
        self.settings, self.batch, self.encoder = settings, batch, encoder
        self.order = settings["max_order"]
        self.pseudo = PSEUDO * float(np.clip(settings["alpha"], *ALPHA_RANGE))
        self.given = given_prior(settings["class_prior"], len(batch.target.classes))
        counts = count_singles(batch, encoder.offsets)
        if counts.classes.sum() > MAX_WEIGHT:
            raise ValueError(
                f"sample_weight sums to {counts.classes.sum():.3g}, and WeightedGNB "
                f"takes at most {MAX_WEIGHT:g}. Scale the weights to average 1."
            )
        self.class_counts, self.n_classes = counts.classes, len(counts.classes)
        self.shares = counts.classes / counts.classes.sum()
        self.log_prior = np.log(estimated_prior(counts.classes))
        self.all_levels = levels = Levels.of(encoder, counts.singles.T)
        self.varied = np.flatnonzero(levels.by_feature(levels.totals > 0) > 1)
        self.added: list[tuple[Counted | Stepped, slice]] = []
        self.grids: dict[bytes, Grid] = {}
        n_free = 1 if self.n_classes == 2 else _budget.MAX_INTERCEPTS
        #: The classes with a fitted intercept. Of two, one is enough.
        self.free = best(counts.classes, n_free)

    def fit(self) -> Assembly:
        log_prior = self.log_prior if self.given is None else np.log(self.given)
        model = Assembly(self.encoder, self.all_levels, self.varied, log_prior)
        if not len(self.varied) or np.count_nonzero(self.class_counts) < 2:
            return model
        self._choose_features()
        pooled = self._read_rows()
        solver = self.solver = self._new_solver()
        if self.pool is not None:
            solver.terms[solver.extend(1, SINGLE_MEAN / 2, 1e3)] = pooled
        self._make_search_grids()
        self._add_singles()
        if self.order > 1:
            self._add_pairs()
        solver.start_from(solver.prior.means, (1.0, 0.6, 0.35, 0.2, 0.1, 0.03, 0.0))
        solver.solve(TUNINGS)
        n_counted = len(solver.prior.families)
        self._add_residual_terms()

        weights = discounted(solver, np.arange(len(solver.prior.families)) >= n_counted)
        model.intercept[self.free] += weights[: solver.n_free]
        if self.pool is not None:
            model.add_pool(self.pool, weights[solver.n_free])
        model.measure_on(self.rows)
        for terms, span in self.added:
            model.add(terms, weights[span], self.features, self.kept)
        return model

    def _choose_features(self) -> None:
        levels = self.all_levels
        self.features, self.pool = self.varied, None
        if len(self.varied) > MAX_FEATURES:
            groups = even_groups(levels, SHARP_GRID[0], SINGLE_GRID[1])
            merged = levels.merged(groups)
            self.features = leading_features(
                merged, self.shares, self.varied, MAX_FEATURES
            )
            rest = np.setdiff1d(self.varied, self.features)
            self.pool = Pool(rest, levels, groups, self.class_counts, self.pseudo)
        self.levels, self.kept = levels.select(self.features)
        self.local = np.full(len(levels.counts), -1)
        self.local[self.kept] = np.arange(len(self.kept))

    def _read_rows(self) -> Array:
        """Sample the rows that the budget allows. Return the pool's left-out term."""
        n_features, settings = len(self.features), self.settings
        most = _budget.most_rows(settings, n_features, self.n_classes)
        table, target = self.batch.table, self.batch.target
        chosen, inflation = sample_rows(target, most, settings["random_state"])
        if len(chosen) < table.shape[0]:
            table, target = table.take(chosen), target.take(chosen)

        encode, labels = self.encoder.bind(table), target.labels()
        levels = np.empty((n_features, len(labels)), np.int32)
        for rows in table.blocks(n_features):
            levels[:, rows] = recode(self.local, encode(rows).dense(self.features).T)
        pooled = np.empty((0, len(labels)))
        if self.pool is not None:
            pooled = self.pool.left_out(self.encoder, table, labels)
        tags = np.vstack([labels, pooled])
        first, weights = distinct_rows(self.levels, levels, tags, target.weight())
        levels, labels = levels.take(first, axis=1), labels[first]
        self.rows = Rows(levels, labels, weights, inflation[labels], self.n_classes)
        return pooled[:, first]

    def _new_solver(self) -> Solver:
        classes = self.rows.classes
        offsets = self.log_prior[classes[1:]] - self.log_prior[classes[0]]
        free = self.free[:, None, None]
        intercepts = (classes[1:] == free).astype(np.int8) - (classes[0] == free)
        room = _budget.most_terms(len(self.features), self.order)
        return Solver(offsets.astype(np.float32), intercepts, self.rows.mass, room)

    def _grid(self, groups: Array) -> Grid:
        """Return the grid of these groups. Few levels make many grids the same."""
        if (key := groups.tobytes()) not in self.grids:
            self.grids[key] = Grid.of(self.levels, groups, self.rows.levels)
        return self.grids[key]

    def _make_search_grids(self) -> None:
        steps = class_cuts(self.levels, SHARP_GRID[0] - 1)
        self.sharp = self._grid(cut_groups(self.levels, steps, *SHARP_GRID))
        self.coarse = self._grid(cut_groups(self.levels, steps, *COARSE_GRID))
        ranked = best(self.sharp.merged.information(self.shares), MAX_FEATURES)
        self.joinable = ranked[self.coarse.merged.sizes[ranked] > 1]
        self.graded = np.flatnonzero(self.levels.n_bins > 2)

    def _add(
        self, parts: Sequence[Counted | Stepped], mean: float, ridge: float
    ) -> None:
        """Give the solver one family of terms, if there are any."""
        if parts := [terms for terms in parts if len(terms.cells)]:
            size = sum(len(terms.cells) for terms in parts)
            start = self.solver.extend(size, mean, ridge).start
            for terms in parts:
                span = slice(start, start + len(terms.cells))
                terms.left_out(self.rows, self.solver.terms[span], self.batch.n_jobs)
                self.added.append((terms, span))
                start = span.stop

    def _add_singles(self) -> None:
        grid = self._grid(even_groups(self.levels, *SINGLE_GRID))

        def terms(features: Array, taps: Array, scale: float) -> list[Counted]:
            counts = (*grid.singles(features), self.class_counts)
            return [Counted(grid, *counts, taps, self.pseudo, scale)]

        features = np.arange(len(self.features))
        singles = terms(features, grid.taps(SINGLE_WIDTH, 1), 1)
        trends = terms(self.graded, grid.taps(TREND_WIDTH, 2), TREND_SCALE)
        self._add(singles, SINGLE_MEAN, SINGLE_RIDGE)
        self._add(trends, 0.0, TREND_RIDGE)

    def _add_pairs(self) -> None:
        grid, rows = self._grid(even_groups(self.levels, *PAIR_GRID)), self.rows
        features = self.joinable[:MAX_PAIRED]
        cells = grid.cells(dependent_pairs(self.coarse, features, rows, MAX_PAIRS))
        most_lines = _budget.most_lines(self.settings, self.n_classes)
        cells = cells[cells.starts[1:] <= most_lines]
        if not len(cells):
            return
        counts = cells.zeros(self.n_classes)
        if (rows.inflation == 1).all():
            cells.count(grid.codes, rows.labels, rows.weights, counts)
        else:
            batch, groups = self.batch, recode(grid.groups, self.local)
            for part in batch.table.blocks(len(self.features)):
                codes = recode(groups, batch.encode(part).dense(self.features).T)
                labels, weights = batch.target.labels(part), batch.target.weight(part)
                cells.count(codes, labels, weights, counts)
        taps = grid.taps(PAIR_WIDTH, 2)
        pairs = CountedPairs(grid, cells, counts, self.class_counts, taps, self.pseudo)
        self._add([pairs], 1 / len(self.features), PAIR_RIDGE)

    def _add_residual_terms(self) -> None:
        searches: list[Search] = []
        room = _budget.MAX_STEPS_PER_ORDER * self.order
        for _ in range(ROUNDS):
            # A pair or a triple may have two estimates.
            most = min(PER_ROUND, room // (2 * self.order - 1))
            residuals = Residuals(self.rows, self.solver.rivals)
            noise, visits, found = self.solver.noise(), len(self.solver.weights), []
            for k in range(self.order):
                if k == len(searches):
                    searches.append(self._next_search(searches))
                if len(terms := searches[k].take(residuals, most, noise, visits)):
                    found += self._estimates(searches[k].grid, terms, residuals)
            if not found:
                break
            room -= sum(len(terms.cells) for terms in found)
            self._add(found, 0.0, STEP_RIDGE)
            self.solver.solve(STEP_TUNINGS)

    def _estimates(
        self, grid: Grid, terms: Array, residuals: Residuals
    ) -> list[Stepped]:
        """Estimate terms where they were found, and joined numbers also more finely."""
        estimates = [Stepped(grid, terms, residuals, self.pseudo)]
        terms = terms[(self.levels.n_bins[terms] > COARSE_GRID[0]).any(axis=1)]
        if (order := terms.shape[1]) > 1 and len(terms):
            fewest, most, narrowest = FINE_GRIDS[order]
            n_cells = self.rows.weights.sum() / FINE_ROWS
            n_bins = int(np.clip(n_cells ** (1 / order), fewest, most))
            grid = self._grid(even_groups(self.levels, n_bins, COARSE_GRID[1]))
            width = max(FINE_BLUR / n_bins, narrowest)
            estimates.append(Stepped(grid, terms, residuals, self.pseudo, width))
        return estimates

    def _next_search(self, lower: list[Search]) -> Search:
        """Return the search of the order after those of ``lower``."""
        if not lower:
            return Search(self.sharp, subsets(self.graded, 1))
        if len(lower) == 1:
            return Search(self.coarse, subsets(self.joinable, 2))
        triples = candidate_triples(self.joinable, lower[1].ranking)
        return Search(self.coarse, triples, math.comb(len(self.joinable), 3))
