"""
Groups and time
===============

By default the verdict is about new rows like the ones it saw. If you will predict for
new customers, or for next year, say so: the answer can be very different.
"""

# %%
# Several rows for each customer
# ------------------------------
# Here 300 customers have ten monthly rows each, and one label. A flexible model can
# recognize a customer from the other nine rows, which is of no use on a new one.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import TimeSeriesSplit

from sknbdiag import DependencyDiagnostics

rng = np.random.default_rng(0)
customer = np.arange(300).repeat(10)
leaves = rng.integers(2, size=300)
habits = rng.normal(0.5 * leaves[:, None], size=(300, 5))
X = pd.DataFrame(
    rng.normal(habits[customer], 0.05),
    columns=["calls", "bill", "data", "roaming", "complaints"],
)
y = leaves[customer]

by_row = DependencyDiagnostics().fit(X, y).verdict_
print(*by_row.cautions.values(), sep="\n")

# %%
# The caution asks for ``groups``. With them, a customer's rows stay in one fold.
by_customer = DependencyDiagnostics().fit(X, y, groups=customer).verdict_
print(*by_customer.sentences, sep="\n")

errors = {
    "Folds of rows": by_row.errors,
    "Folds of customers": by_customer.errors,
}
ax = pd.DataFrame(errors).plot.barh(xlabel="Error rate", figsize=(8, 4.5))
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
plt.tight_layout()
plt.show()

# %%
# Rows in time order
# ------------------
# Now the share of positives swings over the years, while a price rises. A model can
# read the date off the price, but later prices are ones that it never saw.
year = np.linspace(0, 4, 3000)
y = rng.random(3000) < 0.45 + 0.3 * np.sin(2.5 * year)
X = pd.DataFrame({"price": rng.normal(year, 0.05), "score": rng.normal(0.8 * y)})

shuffled = DependencyDiagnostics().fit(X, y).verdict_
print(shuffled.cautions["order"])

# %%
# ``cv`` takes any of scikit-learn's splitters. This one tests on later rows only.
in_order = DependencyDiagnostics(cv=TimeSeriesSplit()).fit(X, y).verdict_
pd.DataFrame({"Any row": shuffled.errors, "Later rows": in_order.errors}).round(2)
