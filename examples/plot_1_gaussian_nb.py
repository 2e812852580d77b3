"""
Is my GaussianNB good enough?
=============================

We run ``GaussianNB`` on 30 measurements of breast tumours. Should we keep it?
"""

# %%
# The verdict
# -----------
# ``estimator`` is the model to judge. We act on its probabilities, so we judge it by
# log loss, and we hold some rows back to check the answer.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from sknbdiag import DependencyDiagnostics, plot

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
X, X_test, y, y_test = train_test_split(X, y, random_state=0)

diagnostics = DependencyDiagnostics(estimator=GaussianNB(), scoring="neg_log_loss").fit(
    X, y
)
print(*diagnostics.verdict_.sentences, sep="\n")

# %%
# Why it fails
# ------------
# Each bar is one more repair, scored on rows that it was not fitted on.
plot.causes(diagnostics)
plt.show()

# %%
# Radius, perimeter and area all measure a tumour's size, and naive Bayes counts each as
# new evidence. ``copies`` says how many times over a group is counted.
pd.DataFrame(diagnostics.redundancies_)[["features", "copies", "gain"]].round(2)

# %%
# The repair
# ----------
# ``recommend`` gives an unfitted classifier.
for model in GaussianNB(), diagnostics.recommend():
    loss = log_loss(y_test, model.fit(X, y).predict_proba(X_test))
    print(f"{model}: held-out log loss {loss:.3f}")
