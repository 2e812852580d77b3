"""Slow, literal versions of the classifiers. They share no code with the package."""

import math
from functools import cache
from itertools import combinations

import numpy as np
from scipy import stats


class Reference:
    """Counts by scanning the rows. NaN is an ignored value.

    Automatic smoothing is written for weights that are not those of whole classes.
    """

    def __init__(self, X, y, weights=None, alpha="auto"):
        self.X, self.y, self.alpha = X, y, alpha
        self.fixed = 1.0 if alpha == "auto" else alpha
        self.w = np.ones(len(y)) if weights is None else weights
        self.classes = np.unique(y)
        self.levels = [sorted({v for v in column if v == v}) for column in X.T]
        self.k = [len(levels) for levels in self.levels]
        # Each row would otherwise work out the same sums over the training rows again.
        for name in "information", "conditional_information":
            setattr(self, name, cache(getattr(self, name)))

    def count(self, c=None, values=(), known=()):
        """Weigh the rows of class c with these (feature, value)s and known features."""
        rows = np.ones(len(self.y), bool) if c is None else self.y == c
        for j, value in values:
            rows = rows & (self.X[:, j] == value)
        for j in known:
            rows = rows & ~np.isnan(self.X[:, j])
        return self.w[rows].sum()

    def evidence(self, row):
        return [j for j, v in enumerate(row) if self.k[j] > 1 and v in self.levels[j]]

    def prior(self, c):
        return (self.count(c) + 1) / (self.count() + len(self.classes))

    def pseudo_count(self, c, known, smoothing="shrink"):
        if self.alpha != "auto" or smoothing != "shrink":
            return self.fixed
        return len(self.classes) * self.count(c, known=known) / self.count(known=known)

    def smooth(self, count, c, known, k, smoothing):
        total, alpha = (
            self.count(c, known=known),
            self.pseudo_count(c, known, smoothing),
        )
        if smoothing == "paper":
            return (count + 0.5) / (total + 1)
        return (count + alpha) / (total + alpha * k)

    def single(self, c, j, v, smoothing="shrink"):
        return self.smooth(self.count(c, [(j, v)]), c, [j], self.k[j], smoothing)

    def pair_counts(self, c, i, a, j, b):
        wanted = [], [(i, a)], [(j, b)], [(i, a), (j, b)]
        return [self.count(c, values, [i, j]) for values in wanted]

    def epsilon(self, c, i, a, j, b, test="normal"):
        n, n_a, n_b, n_ab = self.pair_counts(c, i, a, j, b)
        p = n_a * n_b / n**2 if n else 0
        if not 0 < p < 1 - 1e-12 or abs(n_ab - n * p) < 1e-9:
            return 0.0
        if test == "normal":
            return (n_ab - n * p) / math.sqrt(n * p * (1 - p))
        high = n_ab > n * p
        tail = stats.binom.sf(n_ab - 1, n, p) if high else stats.binom.cdf(n_ab, n, p)
        return stats.norm.isf(min(tail, 0.5)) * (1 if high else -1)

    def score_error(self, c, i, a, j, b, smoothing="shrink"):
        n, n_a, n_b, n_ab = self.pair_counts(c, i, a, j, b)
        naive = self.smooth(n_a, c, [i, j], self.k[i], smoothing)
        naive *= self.smooth(n_b, c, [i, j], self.k[j], smoothing)
        if smoothing == "shrink":
            return math.log((n_ab + self.fixed) / (n * naive + self.fixed))
        joint = self.smooth(n_ab, c, [i, j], self.k[i] * self.k[j], smoothing)
        return math.log(joint / naive)

    def matching(self, row, classes, min_epsilon=2, smoothing="shrink", test="normal"):
        ranked = []
        for i, j in combinations(self.evidence(row), 2):
            cell = i, row[i], j, row[j]
            strength = max(abs(self.epsilon(c, *cell, test)) for c in classes)
            size = max(abs(self.score_error(c, *cell, smoothing)) for c in classes)
            if round(strength, 9) > min_epsilon:
                ranked.append((-round(strength, 9), -round(size, 9), i, j))
        taken = []
        for *_, i, j in sorted(ranked):
            if not any({i, j} & set(pair) for pair in taken):
                taken.append((i, j))
        return taken

    def naive(self, row, c, smoothing="shrink"):
        factors = [self.single(c, j, row[j], smoothing) for j in self.evidence(row)]
        return self.prior(c) * math.prod(factors)

    def corrections(self, row, c, symmetric, smoothing="shrink", **choice):
        classes = self.classes if symmetric else [c]
        pairs = self.matching(row, classes, smoothing=smoothing, **choice)
        return [self.score_error(c, i, row[i], j, row[j], smoothing) for i, j in pairs]

    def gnb(self, row, c, symmetric, smoothing="shrink", **choice):
        corrections = self.corrections(row, c, symmetric, smoothing, **choice)
        return self.naive(row, c, smoothing) * math.exp(sum(corrections))

    def shared(self, row, c, smoothing):
        product = self.naive(row, c, smoothing)
        for i, j in self.matching(row, self.classes, smoothing=smoothing):
            cell = i, row[i], j, row[j]
            if round(abs(self.epsilon(c, *cell, "normal")), 9) > 2:
                product *= math.exp(self.score_error(c, *cell, smoothing))
        return product

    def information(self, i):
        n, total = self.count(known=[i]), 0.0
        for c in self.classes:
            for a in self.levels[i]:
                if joint := self.count(c, [(i, a)]):
                    apart = self.count(c, known=[i]) * self.count(None, [(i, a)])
                    total += joint / n * math.log(joint * n / apart)
        return round(total, 12)

    def conditional_information(self, i, j):
        n, total = self.count(known=[i, j]), 0.0
        for c in self.classes:
            for a in self.levels[i]:
                for b in self.levels[j]:
                    n_c, n_a, n_b, n_ab = self.pair_counts(c, i, a, j, b)
                    if n_ab:
                        total += n_ab / n * math.log(n_ab * n_c / (n_a * n_b))
        return round(total, 12)

    def factor(self, row, c, parent, child, spread):
        """P(child | parent, c); `spread` shares one pseudo-count among the levels."""
        k, both, n_classes = self.k[child], [parent, child], len(self.classes)
        overall = self.count(None, [(child, row[child])], both) + n_classes
        overall /= self.count(known=both) + n_classes * k
        factors, seen, evens, totals = {}, [], {}, {}
        for d in self.classes:
            alpha = self.pseudo_count(d, both)
            made_up = max(1 - alpha, 0) * k if self.alpha == "auto" else 0
            alpha = min(alpha, 1) if self.alpha == "auto" else alpha
            evens[d] = alpha if spread else alpha * k
            totals[d] = evens[d] + made_up
        even = min(evens[d] / totals[d] for d in self.classes)
        for d in self.classes:
            _, n_a, n_b, n_ab = self.pair_counts(
                d, parent, row[parent], child, row[child]
            )
            pseudo = totals[d] * (even / k + (1 - even) * overall)
            factors[d] = (n_ab + pseudo) / (n_a + totals[d])
            if n_a and n_b:
                seen.append(d)
        if self.alpha != "auto" or c in seen:
            return factors[c]
        return min(factors.values())

    def aode(self, row, c, weighted=False):
        known, models, weights = self.evidence(row), [], []
        for i in known:
            cells = len(self.classes) * self.k[i]
            pseudo = self.pseudo_count(c, [i]) / (cells if weighted else 1)
            parent = self.count(c, [(i, row[i])]) + pseudo
            if self.alpha == "auto":
                parent /= self.count(c, known=[i]) + pseudo * self.k[i]
                parent *= self.count(c) / self.count()
            else:
                parent /= self.count(known=[i]) + pseudo * cells
            factors = [self.factor(row, c, i, j, weighted) for j in known if j != i]
            models.append(parent * math.prod(factors))
            weights.append(self.information(i) if weighted else 1)
        if not known:
            return self.prior(c)
        return np.average(models, weights=weights if any(weights) else None)

    def hnb(self, row, c):
        alpha, known = self.fixed, self.evidence(row)
        score = (self.count(c) + alpha / len(self.classes)) / (self.count() + alpha)
        for j in known:
            parents = [i for i in known if i != j]
            weights = [self.conditional_information(i, j) for i in parents]
            if any(weights):
                factors = [self.factor(row, c, i, j, True) for i in parents]
                score *= np.average(factors, weights=weights)
            else:
                pseudo = self.pseudo_count(c, [j])
                score *= self.count(c, [(j, row[j])]) + pseudo / self.k[j]
                score /= self.count(c, known=[j]) + pseudo
        return score

    def tree(self):
        """Return each feature's parent, by Kruskal's algorithm."""
        features = [j for j, k in enumerate(self.k) if k > 1]
        group, edges = {j: j for j in features}, []
        pairs = combinations(features, 2)
        for i, j in sorted(pairs, key=lambda p: (-self.conditional_information(*p), p)):
            if group[i] != group[j]:
                group = {f: group[i] if g == group[j] else g for f, g in group.items()}
                edges += [(i, j), (j, i)]
        parent_of = {max(features, key=self.information): None}
        for _ in features:
            for i, j in edges:
                if i in parent_of:
                    parent_of.setdefault(j, i)
        return parent_of

    def tan(self, row, c, parent_of):
        known, score = self.evidence(row), self.prior(c)
        for j in known:
            if parent_of[j] in known:
                score *= self.factor(row, c, parent_of[j], j, False)
            else:
                score *= self.single(c, j, row[j])
        return score

    def log_scores(self, model, rows, **options):
        method = getattr(self, model)
        return np.log(
            [[method(row, c, **options) for c in self.classes] for row in rows]
        )


#: By class name: a model's joint probability of a row and a class, at its defaults.
REFERENCES = {
    "NaiveBayes": Reference.naive,
    "SymmetricGNB": lambda reference, row, c: reference.gnb(row, c, symmetric=True),
    "AsymmetricGNB": lambda reference, row, c: reference.gnb(row, c, symmetric=False),
    "TAN": lambda reference, row, c: reference.tan(row, c, reference.tree()),
    "AODE": Reference.aode,
    "WAODE": lambda reference, row, c: reference.aode(row, c, weighted=True),
    "HNB": Reference.hnb,
}
