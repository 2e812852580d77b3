import importlib
import sys
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.naive_bayes import GaussianNB

from benchmarks.causes._planted import DUPLICATES
from sknbdiag import (
    TAN,
    DependencyDiagnostics,
    NaiveBayes,
    SymmetricGNB,
    WeightedGNB,
    plot,
)
from sknbdiag.plot._drawing import shorten
from tests.classifiers.weighted.test_estimator import mixed_frame
from tests.export.tables import table as table_of_every_kind

from .family import CLASSIFIERS, dependent_table
from .planted import harmful_rows, planted_table

OF_DIAGNOSTICS = [
    plot.harm_map,
    plot.pair_cells,
    plot.cancellation,
    plot.corrected_scores,
]
#: Drawing this as mathematics raises an error.
NOT_MATH = r"$\oops{$"


def diagnose(X, y, **parameters):
    return DependencyDiagnostics(candidates=[], **parameters).fit(X, y)


def points(ax):
    scatters = (c for c in ax.collections if isinstance(c, PathCollection))
    return [np.asarray(scatter.get_offsets()) for scatter in scatters]


def meshes(ax):
    return [c.get_array() for c in ax.collections if isinstance(c, QuadMesh)]


def words(texts):
    return [text.get_text() for text in texts]


def class_headings(ax):
    return words(ax.child_axes[0].get_xticklabels())


def widths(ax):
    return np.array([bar.get_width() for bar in ax.patches])


@pytest.fixture(autouse=True)
def _figures():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def table():
    X, y = dependent_table(3, n_rows=600, n_classes=2)
    X[:, -1] = np.random.default_rng(0).integers(3, size=len(y))
    return pd.DataFrame(X, columns=list("abcde")), np.array(["no", "yes"])[y]


@pytest.fixture(scope="module")
def diagnostics(table):
    return diagnose(*table)


@pytest.fixture(scope="module")
def crowded():
    """A hundred long names, long values, thirty levels and six classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(6, size=1500)
    codes = rng.integers(2, size=(100, len(y)))
    codes[0] = rng.integers(30, size=len(y))
    codes[1] = (codes[0] + y) % 2
    codes[3:12:2] = codes[2:12:2] ^ (y % 2)
    answers = np.array([f"{NOT_MATH} a very wordy answer, no. {k}" for k in range(30)])
    X = {
        f"{NOT_MATH} satisfaction_survey_question_{j}_rolling_mean": answers[column]
        for j, column in enumerate(codes)
    }
    y = np.array([f"{NOT_MATH} customers of long standing {c}" for c in range(6)])[y]
    return pd.DataFrame(X), y, diagnose(X, y, subsample=300)


@pytest.mark.parametrize("draw", OF_DIAGNOSTICS)
def test_draws_on_the_given_axes_and_opens_no_figure(draw, diagnostics, ax):
    assert draw(diagnostics, ax=ax) is ax
    assert ax.has_data()
    assert not plt.get_fignums()


@pytest.mark.parametrize("top", [1, 5])
def test_harm_map_shows_every_pair_and_names_the_worst(top, ax):
    fitted = diagnose(*planted_table())
    pairs, lines = fitted.pairs_, harmful_rows(fitted.pairs_)
    expected = np.column_stack([pairs["cmi"], pairs["gain"]])
    others, red = points(plot.harm_map(fitted, top=top, ax=ax))
    assert_array_equal(red, expected[lines])
    assert_array_equal(others, np.delete(expected, lines, axis=0))
    assert_array_equal([number.xy for number in ax.texts], expected[lines[:top]])
    assert words(ax.texts) == ["1", "2"][:top]
    assert words(ax.get_legend().get_texts()) == ["1. c × d", "2. a × b"][:top]


@pytest.mark.parametrize("pair", [None, ("d", "b"), (1, 3)])
def test_pair_cells_are_the_schemata(diagnostics, pair, ax):
    plot.pair_cells(diagnostics, pair, ax=ax)
    first = diagnostics.pairs_["feature_a"][0], diagnostics.pairs_["feature_b"][0]
    cells = pd.DataFrame(diagnostics.schemata(None, pair=pair or first))
    assert ax.get_ylabel() == cells["feature_a"][0]
    assert ax.get_xlabel() == cells["feature_b"][0]
    assert class_headings(ax) == ["no", "yes"]
    down = words(ax.get_yticklabels())
    across = dict(zip(ax.get_xticks(), words(ax.get_xticklabels()), strict=True))
    panels = zip(cells.groupby("class"), meshes(ax), points(ax), strict=True)
    for (_, own), mesh, dots in panels:
        grid = own.pivot(index="value_a", columns="value_b", values="score_error")
        assert down == grid.index.tolist()
        assert list(across.values()) == 2 * grid.columns.tolist()
        assert_array_equal(mesh, grid)
        marked = own.loc[own["epsilon"].abs() > 2, ["value_a", "value_b"]]
        drawn = [[down[int(y)], across[x]] for x, y in dots]
        assert sorted(drawn) == sorted(marked.to_numpy().tolist())


@pytest.mark.parametrize(
    "levels",
    [
        [-10, -2, 9, 10, 100],
        ["5-9", "10-14", "100+", None],
        ["jan", "feb", "apr", "dec"],
        ["Monday", "Tuesday", "Friday"],
        ["apple", "Banana", "item 2", "item 10"],
    ],
)
def test_levels_are_in_natural_order(levels, ax):
    X = {"a": levels[::-1] * 8, "b": [0, 1] * 4 * len(levels)}
    plot.pair_cells(diagnose(X, np.arange(len(X["a"])) % 3), ("a", "b"), ax=ax)
    expected = ["(missing)" if level is None else str(level) for level in levels]
    assert words(ax.get_yticklabels()) == expected


def test_bins_rise(ax):
    X = np.random.default_rng(0).normal(scale=20, size=(200, 2))
    plot.pair_cells(diagnose(X, np.arange(200) % 2), ax=ax)
    starts = [float(label[1:].split(",")[0]) for label in words(ax.get_yticklabels())]
    assert len(starts) == 10
    assert starts == sorted(starts)


def test_pair_cells_keep_common_levels_and_dependent_classes(ax):
    rng = np.random.default_rng(0)
    y = rng.integers(6, size=3000)
    a = rng.choice(5, size=len(y), p=[0.05, 0.3, 0.05, 0.3, 0.3])
    b = np.where(np.isin(y, [0, 3]), rng.integers(2, size=len(y)), a % 2)
    fitted = diagnose({"a": a, "b": b}, y)
    plot.pair_cells(fitted, max_levels=3, ax=ax)
    assert words(ax.get_yticklabels()) == ["1", "3", "4"]
    assert class_headings(ax) == ["1", "2", "4", "5"]
    title = " ".join(ax.get_title().split())
    assert "3 commonest of 5 levels of a" in title
    assert "4 most dependent of 6 classes" in title
    chosen = plot.pair_cells(fitted, classes=[5, 0], max_levels=3)
    assert class_headings(chosen) == ["5", "0"]
    assert_array_equal(meshes(chosen)[0], meshes(ax)[3])


def test_cancellation_shows_the_rows_errors(diagnostics, table, ax):
    signed, absolute = clone(diagnostics).fit_transform(*table)[:, -4:-2].T
    (drawn,) = points(plot.cancellation(diagnostics, ax=ax))
    assert_allclose(drawn, np.column_stack([absolute, np.abs(signed)]))
    x, y = ax.lines[1].get_xydata()[1]
    # The line is of every repeat of the folds, and the dots are of the first.
    assert y / x == pytest.approx(np.abs(signed).sum() / absolute.sum(), rel=0.02)


def test_corrected_scores_are_the_out_of_fold_log_odds(diagnostics, table, ax):
    no, yes, fix_no, fix_yes = clone(diagnostics).fit_transform(*table)[:, :4].T
    scores = np.column_stack([yes - no, yes + fix_yes - no - fix_no])
    flipped = (scores[:, 0] > 0) != (scores[:, 1] > 0)
    same, changed = points(plot.corrected_scores(diagnostics, ax=ax))
    assert flipped.any()
    assert_allclose(same, scores[~flipped])
    assert_allclose(changed, scores[flipped])
    assert "yes against no" in ax.get_title()


@pytest.mark.parametrize("cls", CLASSIFIERS)
def test_waterfall_adds_up_to_the_log_odds(cls, ax):
    X, y = dependent_table(1)
    model = cls().fit(X, y)
    plot.waterfall(model, X[0], top=3, ax=ax)
    second, first = np.sort(model.predict_joint_log_proba(X[:1])[0])[-2:]
    *steps, total = widths(ax)
    assert total == pytest.approx(first - second)
    starts = [bar.get_x() for bar in ax.patches]
    assert_allclose(np.cumsum(steps), [*starts[1:-1], total])
    assert len(steps) == 5
    assert (np.diff(np.abs(steps[1:4])) <= 0).all()
    probability = float(ax.get_title().split()[-1])
    assert probability == pytest.approx(model.predict_proba(X[:1]).max(), abs=1e-3)


def test_waterfall_bars_are_the_terms_of_explain(table, ax):
    model, row = SymmetricGNB().fit(*table), table[0][:1]
    plot.waterfall(model, row, classes=["no", "yes"], top=99, ax=ax)
    terms = pd.DataFrame(model.explain(row))
    values = terms.pivot(index="term", columns="class", values="value")
    expected = (values["no"] - values["yes"]).to_dict()
    expected["total"] = -model.decision_function(row)[0]
    labels = words(ax.get_yticklabels())
    assert labels[0] == "prior"
    assert dict(zip(labels, widths(ax), strict=True)) == pytest.approx(expected)


def test_waterfall_takes_a_row_in_any_form(table):
    X, y = table
    named, plain = NaiveBayes().fit(X, y), NaiveBayes().fit(X.to_numpy(), y)
    values = X.to_numpy()[0]
    forms = [
        (named, [X.iloc[0], X.iloc[0].to_dict(), pl.DataFrame(X[:1].to_dict("list"))]),
        (plain, [values, list(values), [values], pd.Series(values)]),
        (plain, [sparse.csr_array([values])]),
    ]
    expected = widths(plot.waterfall(named, X[:1]))
    for model, rows in forms:
        for row in rows:
            drawn = plot.waterfall(model, row, ax=Figure().subplots())
            assert_allclose(widths(drawn), expected)


@pytest.mark.parametrize("name", ["harm_map", "pair_cells", "waterfall"])
def test_a_crowded_table_stays_legible_and_literal(crowded, name):
    X, y, fitted = crowded
    if name == "waterfall":
        ax = plot.waterfall(SymmetricGNB().fit(X, y), X[:1])
        groups = [ax.get_yticklabels()]
    elif name == "pair_cells":
        ax = plot.pair_cells(fitted, (1, 0))
        groups = [ax.get_xticklabels(), ax.child_axes[0].get_xticklabels()]
    else:
        ax = plot.harm_map(fitted)
        groups = [ax.texts, [*ax.get_legend().get_texts(), ax.xaxis.label]]
    figure = ax.figure
    figure.draw_without_rendering()
    assert any(NOT_MATH in text for text in words(figure.findobj(Text)))
    assert ax.get_position().width > 0.35
    assert ax.get_position().height > 0.35
    for texts in groups:
        boxes = [Text.get_window_extent(text) for text in texts]
        assert len(boxes) >= 4
        assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
        assert all(figure.bbox.contains(*p) for box in boxes for p in box.corners())


def test_class_labels_stay_literal_in_the_scores_title(table):
    X, y = table
    ax = plot.corrected_scores(diagnose(X, np.where(y == "no", NOT_MATH, y)))
    ax.figure.draw_without_rendering()
    assert NOT_MATH in ax.get_title()


def test_short_names_keep_what_tells_them_apart():
    stem = "a_long_shared_beginning_of_a_name"
    names = [f"{stem}_{k}_and_a_long_shared_end" for k in ("017", "018", "250")]
    short = shorten([*names, f"{stem}_last", "two\nlines", names[0]], 24)
    for label, part in zip(short, ["017", "018", "250", "last"], strict=False):
        assert part in label
    assert short[4:] == ["two lines", short[0]]
    assert max(map(len, short)) <= 24
    twice = [f"{stem}{a}{stem}{b}" for a in "xy" for b in "xy"]
    assert len(set(shorten(twice, 24))) == 4


def test_one_feature(table):
    fitted = diagnose(table[0][["a"]], table[1])
    assert "No pairs" in plot.harm_map(fitted).texts[0].get_text()
    assert not points(plot.cancellation(fitted))[0].any()
    assert_array_equal(*points(plot.corrected_scores(fitted))[0].T)
    with pytest.raises(ValueError, match="no pair to plot"):
        plot.pair_cells(fitted)


def test_one_class(table):
    X, y = table[0], np.zeros(len(table[1]))
    fitted = diagnose(X, y)
    assert [len(p) for p in points(plot.harm_map(fitted))] == [10, 0]
    assert len(meshes(plot.pair_cells(fitted))) == 1
    for draw in plot.cancellation, plot.corrected_scores:
        with pytest.raises(ValueError, match="saw only one"):
            draw(fitted)
    with pytest.raises(ValueError, match="saw only one"):
        plot.waterfall(NaiveBayes().fit(X, y), X[:1])


def test_a_constant_feature_has_no_cells(table):
    with pytest.raises(ValueError, match="only one level"):
        plot.pair_cells(diagnose(table[0].assign(a=1), table[1]), ("a", "b"))


def test_no_significant_pair():
    cells = np.indices((2, 2, 2)).reshape(3, -1).T.repeat(10, axis=0)
    fitted = diagnose(cells[:, :2], cells[:, 2])
    assert plot.harm_map(fitted).get_legend() is None
    assert not any(len(dots) for dots in points(plot.pair_cells(fitted)))
    for draw in plot.cancellation, plot.corrected_scores:
        assert "No pair" in draw(fitted).texts[0].get_text()


@pytest.mark.parametrize("draw", OF_DIAGNOSTICS)
def test_needs_fitted_diagnostics_and_one_axes(draw, diagnostics):
    with pytest.raises(NotFittedError):
        draw(DependencyDiagnostics())
    with pytest.raises(TypeError, match="Got NaiveBayes"):
        draw(NaiveBayes())
    with pytest.raises(TypeError, match="one matplotlib Axes"):
        draw(diagnostics, ax=Figure())


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.harm_map, {"top": -1}, "'top'"),
        (plot.pair_cells, {"max_levels": 0}, "'max_levels'"),
        (plot.pair_cells, {"pair": ("a", "z")}, "'z'"),
        (plot.pair_cells, {"classes": ["maybe"]}, "'maybe'"),
        (plot.pair_cells, {"classes": "yes"}, "list of class labels"),
    ],
)
def test_bad_arguments_leave_no_figure(diagnostics, draw, arguments, message):
    with pytest.raises(ValueError, match=message):
        draw(diagnostics, **arguments)
    assert not plt.get_fignums()


def test_waterfall_refuses_bad_input(table):
    X, y = table
    model = NaiveBayes().fit(X, y)
    with pytest.raises(ValueError, match="Got 2 rows"):
        plot.waterfall(model, X[:2])
    with pytest.raises(ValueError, match="two different labels"):
        plot.waterfall(model, X[:1], classes=["no", "no"])
    with pytest.raises(TypeError, match="GaussianNB"):
        plot.waterfall(GaussianNB().fit(X, y), X[:1])
    with pytest.raises(NotFittedError):
        plot.waterfall(NaiveBayes(), X[:1])


def test_import_without_matplotlib_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    monkeypatch.delitem(sys.modules, "sknbdiag.plot")
    with pytest.raises(ImportError, match=r"pip install .*\[plot\]"):
        importlib.import_module("sknbdiag.plot")


def test_the_repairs_bars_are_the_causes():
    fitted = DependencyDiagnostics(scoring="neg_log_loss").fit(
        *DUPLICATES.table(0, 500)
    )
    ax, steps = plot.causes(fitted), fitted.causes_
    left, gains = ax.containers
    assert left[0].get_width() == pytest.approx(
        fitted.verdict_.log_losses["NaiveBayes"]
    )
    assert_allclose([bar.get_x() for bar in gains], steps["log_loss"])
    assert_allclose([bar.get_width() for bar in gains], steps["gain"], atol=1e-12)
    with pytest.raises(ValueError, match="causes_ is empty"):
        plot.causes(DependencyDiagnostics(candidates=[]).fit(*DUPLICATES.table(0, 50)))


def test_a_waterfall_of_two_classes_keeps_one_direction():
    X, y = DUPLICATES.table(0, 200)
    model = SymmetricGNB().fit(X, y)
    odds = model.decision_function(X)
    for row in odds.argmin(), odds.argmax():
        total = plot.waterfall(model, X[row]).containers[0][-1]
        assert total.get_width() == pytest.approx(odds[row])


@pytest.fixture(scope="module")
def weighted():
    return WeightedGNB(max_interactions=None).fit(*mixed_frame(3000))


def test_a_curve_is_the_term_table_with_missing_apart(weighted):
    ax, table = plot.term(weighted, "hours"), weighted.term_table("hours")
    assert_allclose(ax.lines[0].get_ydata()[::2], table["value"][:-1])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert_allclose(
        [band.min(), band.max()], [table["low"][:-1].min(), table["high"][:-1].max()]
    )
    assert ax.collections[1].get_offsets()[0, 1] == table["value"][-1]
    assert [text.get_text() for text in ax.texts] == ["missing"]


def test_bars_and_maps_are_the_term_table(weighted):
    ax, table = plot.term(weighted, "plan"), weighted.term_table("plan")
    assert_allclose([bar.get_width() for bar in ax.patches], table["value"])
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        "basic",
        "plus",
        "pro",
    ]
    for features in ["age", "plan"], ["age", "hours", "plan"]:
        ax, table = plot.term(weighted, *features), weighted.term_table(*features)
        meshes = [c.get_array() for c in ax.collections if c.get_array() is not None]
        drawn = np.ma.stack(meshes, axis=-1).compressed()
        assert_allclose(drawn, table["value"][table["count"] > 0])


def test_terms_of_dates_and_of_several_classes_are_drawn():
    X, y = table_of_every_kind(n_classes=3)
    model = TAN().fit(X, y)
    edges = zip(model.tree_["parent"], model.tree_["child"], strict=True)
    for features in [*([name] for name in X), *edges]:
        ax = plot.term(model, *features)
        ax.figure.canvas.draw()
        assert len(features) == 2 or len(ax.get_legend().get_texts()) == 3
        plt.close(ax.figure)


def test_importances_are_the_terms(weighted):
    ax = plot.importances(weighted, top=4)
    assert_allclose(
        [b.get_width() for b in ax.patches], weighted.terms_["importance"][:4]
    )
    assert ax.get_yticklabels()[0].get_text() == "age × hours × plan"
