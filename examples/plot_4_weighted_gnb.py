"""
Reading and constraining WeightedGNB
====================================

A reviewer wants to see what a credit model has learned, to be sure that more income
never raises the risk, and to give each refused applicant a reason.
"""

# %%
# Simulated loans
# ---------------
# Risk falls with income and rises with debt. Renting adds to it only for the young.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

from sknbdiag import WeightedGNB, plot

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "income": rng.uniform(15, 120, 5000).round(1),
        "debt": rng.gamma(2, 10, 5000).round(1),
        "age": rng.integers(20, 70, 5000),
        "home": rng.choice(["own", "rent"], 5000),
        "region": rng.choice(["north", "south", "east", "west"], 5000),
    }
)
young_renter = (X["age"] < 35) & (X["home"] == "rent")
risk = expit(4 - 1.5 * np.log(X["income"]) + 0.04 * X["debt"] + 1.5 * young_renter)
y = np.where(rng.random(5000) < risk, "unpaid", "paid")

# %%
# Constraints
# -----------
# ``monotonic_cst`` is about the probability of the second class, here "unpaid". It
# holds for the whole model. ``interaction_cst`` keeps the region out of interactions.
model = WeightedGNB(
    monotonic_cst={"income": -1, "debt": 1},
    interaction_cst=[["region"]],
    max_interactions=3,
).fit(X, y)

plot.importances(model)
plt.show()

# %%
# The terms
# ---------
# The model is the sum of its terms, so these pictures are exact. ``term_table`` has
# the same numbers.
plot.term(model, "income")
plt.show()

# %%
# An interaction holds only what its features cannot say alone.
plot.term(model, "age", "home")
plt.show()

# %%
# Reasons
# -------
# A row of ``contributions`` sums to that applicant's log-odds, and ``waterfall`` draws
# the terms behind it.
applicant = X.iloc[[model.decision_function(X).argmax()]]
parts = pd.Series(model.contributions(applicant)[0], [*X.columns, "base"])
print(parts.round(2).to_string())

plot.waterfall(model, applicant)
plt.show()
