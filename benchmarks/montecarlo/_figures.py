"""Draw a generator's panel."""

from matplotlib.figure import Figure

from ._study import Sweep

#: The axis label, the errors and the information measures of each panel.
PANELS = {
    "ZeroBayesRisk": (
        "P(0), %",
        ["NB error"],
        ["I(X₁;X₂|C=0)", "I(X₁;X₂|C)", "H(X₁|C=0)", "Information loss"],
    ),
    "EXTREME": (
        "δ",
        ["NB error", "Bayes error"],
        ["I(X₁;X₂|C)", "H(X₁|C)", "Information loss"],
    ),
    "FUNC1": ("δ", ["Excess error"], ["I(X₁;X₂|C)", "H(X₁|C)", "Information loss"]),
}
STYLES = ("o-", "s-", "^-", "x:")


def panel(generator: str, result: Sweep) -> Figure:
    """Return means and standard deviations: errors left, information right."""
    xlabel, *sides = PANELS[generator]
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    figure.suptitle(generator)
    units = ("Error rate", "Nats")
    for ax, names, unit in zip(figure.subplots(1, 2), sides, units, strict=True):
        for name, style in zip(names, STYLES, strict=False):
            curve = (result.settings, result.mean(name), result.spread(name))
            ax.errorbar(*curve, fmt=style, capsize=2, markersize=4, label=name)
        ax.set(xlabel=xlabel, ylabel=unit)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)
    return figure
