"""A model's tables as a sqlglot tree, in which names and values can only be text.

Four nested queries take columns to levels, levels to scores, scores to odds, and odds
to probabilities. Scores are measured from the first class, which spares its column.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np
from sqlglot import exp

from .._base._typing import Floats, Ints
from .._encoding._column import HUGE
from .._encoding._encoder import Encoder
from .._encoding._features import Bins, Categories, Feature
from .._models._additive import AdditiveModel, Term

#: A node of the tree. sqlglot has renamed their base class between versions.
Node = Any


def statement(
    model: AdditiveModel,
    terms: Sequence[Term],
    encoder: Encoder,
    outputs: list[str],
    table: Sequence[str],
    keep: list[str],
    dialect: str,
) -> str:
    """``terms`` has the single term of every feature that is used, and interactions."""
    features = [term.features[0] for term in terms if len(term.features) == 1]
    names = dict(zip(("this", "db", "catalog"), map(_name, table[::-1]), strict=False))
    # Qualified, since SQLite reads an unknown quoted name as a string.
    source = exp.Table(**names, alias=exp.TableAlias(this=exp.to_identifier("t")))

    def column(name: str) -> Node:
        return exp.Column(this=_name(name), table=exp.to_identifier("t"))

    def layer(columns: dict[str, Node], inner: Node, alias: str) -> Node:
        kept = [exp.column(f"k{i}") for i in range(len(keep))]
        return _subquery([*kept, *_aliased(columns)], inner, alias, dialect)

    given = encoder.column_names
    reads = {j: given[encoder.column_of[j]] for j in features}
    for j in set(encoder.column_of[features]) & set(encoder.numerals):
        raise ValueError(
            f"{given[j]!r} held numbers as text in fit, which databases read in "
            "different ways. Convert it to numbers, and refit."
        )
    levels = {f"k{i}": column(name) for i, name in enumerate(keep)} | {
        f"l{j}": _level(column(reads[j]), encoder.features[j], dialect)
        for j in features
    }
    query = _subquery(_aliased(levels or {"l": _whole(0)}), source, "levels", dialect)
    classes = range(len(outputs))
    scores = {f"s{c}": _score(model, terms, c) if c else _real(0) for c in classes}
    query = layer(scores, query, "scores")

    def odds(c: int) -> Node:
        # PostgreSQL raises an error where exp would underflow.
        gap = exp.column(f"s{c}") - _greatest([exp.column(name) for name in scores])
        return exp.Exp(this=_greatest([gap, _real(-700)]))

    query = layer({f"e{c}": odds(c) for c in classes}, query, "odds")
    final = [
        exp.alias_(exp.column(f"k{i}"), _name(name)) for i, name in enumerate(keep)
    ]
    for c, name in enumerate(outputs):
        total = _sum([exp.column(f"e{k}") for k in classes])
        share = exp.Div(this=exp.column(f"e{c}"), expression=total, typed=True)
        final.append(exp.alias_(share, _name(name)))
    whole = exp.Select(expressions=final).from_(query, copy=False)
    return str(whole.sql(dialect, copy=False))


def _subquery(columns: list[Node], source: Node, alias: str, dialect: str) -> Node:
    query = exp.Select(expressions=columns).from_(source, copy=False)
    if dialect != "duckdb":
        # Or the planner would paste each column's formula in wherever it is used.
        query = query.offset(0, copy=False)
    return query.subquery(alias, copy=False)


def _aliased(columns: dict[str, Node]) -> list[Node]:
    return [exp.alias_(node, name, copy=False) for name, node in columns.items()]


def _name(name: str) -> Node:
    return exp.Identifier(this=name, quoted=True)


def _whole(number: int) -> Node:
    return exp.Literal(this=str(number), is_string=False)


def _real(number: float) -> Node:
    """With an exponent, so that DuckDB reads a double and not a decimal."""
    text = repr(float(number))
    return exp.Literal(this=text if "e" in text else f"{text}e0", is_string=False)


def _greatest(nodes: list[Node]) -> Node:
    first, *rest = nodes
    if not rest:
        return first
    return exp.Greatest(this=first, expressions=rest, ignore_nulls=False)


def _sum(nodes: list[Node]) -> Node:
    """Add in halves, since databases limit how deep an expression may be."""
    if len(nodes) == 1:
        return nodes[0]
    half = len(nodes) // 2
    return exp.Paren(
        this=exp.Add(this=_sum(nodes[:half]), expression=_sum(nodes[half:]))
    )


def _case(branches: list[tuple[Node, Node]], default: Node, of: Node = None) -> Node:
    ifs = [exp.If(this=condition, true=result) for condition, result in branches]
    return exp.Case(this=of, ifs=ifs, default=default) if ifs else default


def _level(column: Node, feature: Feature, dialect: str) -> Node:
    """Return a column's level within its feature, or -1 for no evidence."""
    if isinstance(feature, Categories) and feature.kind not in ("date", "duration"):
        value, branches = _categories(column, feature, dialect)
    else:
        if isinstance(feature, Bins) and feature.origin:  # exact, before any cast
            origin = exp.Paren(this=_whole(feature.origin))
            column = exp.Paren(this=exp.Sub(this=column, expression=origin))
        value = _number(column, feature.kind, dialect)
        if isinstance(feature, Categories):
            branches = [(_real(v), _whole(at)) for v, at in feature.level_of.items()]
    if isinstance(feature, Bins):
        found = _search(value, feature.cuts.tolist(), 0)
    else:
        found = _case(branches, _whole(feature.unseen_level), value.copy())
    missing = _whole(feature.n_levels - 1 if feature.has_missing else -1)
    return _case([(exp.Is(this=value, expression=exp.Null()), missing)], found)


def _search(value: Node, cuts: list[float], first: int) -> Node:
    """Return the bin of a value by bisection, the lowest being ``first``."""
    if not cuts:
        return _whole(first)
    half = len(cuts) // 2
    below = exp.LTE(this=value.copy(), expression=_real(cuts[half]))
    above = _search(value, cuts[half + 1 :], first + half + 1)
    return _case([(below, _search(value, cuts[:half], first))], above)


def _number(column: Node, kind: str, dialect: str) -> Node:
    """Return a column as the model's numbers: times in microseconds, NaN as NULL."""
    if kind == "duration" and dialect == "sqlite":
        raise ValueError(
            f"{column.name!r} holds durations, for which SQLite has no type. Fit on "
            "that column as seconds."
        )
    if kind == "date" and dialect == "sqlite":  # to the millisecond, as SQLite keeps it
        days = exp.Anonymous(this="JULIANDAY", expressions=[column]) - _real(2440587.5)
        return exp.Anonymous(this="ROUND", expressions=[days * 86_400_000]) * 1000
    if kind in ("date", "duration") and dialect == "duckdb":
        return exp.Anonymous(this="EPOCH_US", expressions=[column])
    if kind in ("date", "duration"):
        return exp.Extract(this=exp.var("EPOCH"), expression=column) * 1_000_000
    number = exp.cast(column, "double")
    if dialect == "sqlite":
        return number
    return exp.Nullif(this=number, expression=exp.cast(exp.convert("NaN"), "double"))


def _categories(
    column: Node, feature: Categories, dialect: str
) -> tuple[Node, list[tuple[Node, Node]]]:
    """Return what to compare, and each category with its level."""
    values = list(feature.level_of)
    if values and all(isinstance(v, bool) for v in values):
        value, literals = exp.cast(column, "int"), [_whole(int(v)) for v in values]
    elif values and all(isinstance(v, int | float) and abs(v) < HUGE for v in values):
        value, literals = _number(column, "number", dialect), list(map(_real, values))
    else:
        if odd := [v for v in values if isinstance(v, bytes) or "\0" in str(v)]:
            raise ValueError(
                f"{column.name!r} has the category {odd[0]!r}, which SQL text cannot "
                "hold. Make it plain text, and refit."
            )
        value = exp.cast(column, "text")
        literals = [exp.Literal.string(str(v)) for v in values]
    levels = map(_whole, feature.level_of.values())
    return value, list(zip(literals, levels, strict=True))


def _score(model: AdditiveModel, terms: Sequence[Term], c: int) -> Node:
    """Return the log-odds of class ``c`` against the first."""
    parts = [_real(model.intercept[c] - model.intercept[0])]
    for term in terms:
        void = 0.0
        if len(term.features) == 1 and model.fallbacks is not None:
            first, own = model.fallbacks[term.features[0], [0, c]]
            void = own - first
        values = term.values[..., c] - term.values[..., 0]
        parts.append(_lookup(term.features, term.codes, values, void))
    return exp.cast(_sum(parts), "double", copy=False)


def _lookup(
    features: Sequence[int], codes: Sequence[Ints], values: Floats, void: float
) -> Node:
    """Return a table's value, an axis at a time, and ``void`` for no evidence."""
    if not features:
        return _real(float(values))

    def level() -> Node:
        return exp.column(f"l{features[0]}")

    def inner(code: int) -> Node:
        if code < 0:
            return _real(void)
        return _lookup(features[1:], codes[1:], values[code], void)

    branches: list[tuple[Node, Node]]
    own = [-1, *codes[0].tolist()]
    runs, last = [], -2
    for code, run in groupby(own):
        runs.append((last := last + len(list(run)), code))
    if len(runs) == len(set(own)):  # each place is one run of levels, as bins are
        branches = [
            (exp.LTE(this=level(), expression=_whole(last)), inner(code))
            for last, code in runs[:-1]
        ]
        return _case(branches, inner(runs[-1][1]))
    members = (np.flatnonzero(codes[0] == code) for code in range(len(values)))
    branches = [
        (exp.In(this=level(), expressions=list(map(_whole, at.tolist()))), inner(code))
        for code, at in enumerate(members)
        if len(at)
    ]
    return _case(branches, _real(void))
