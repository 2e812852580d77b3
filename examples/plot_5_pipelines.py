"""
Pipelines and GridSearchCV
==========================

The classifiers and the diagnostics are ordinary scikit-learn estimators, so one search
can choose among them and tune them.
"""

# %%
# A search over models and bins
# -----------------------------
# The classifiers bin numbers and encode categories for themselves, inside each fold.
import matplotlib.pyplot as plt
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.feature_selection import VarianceThreshold
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline

from sknbdiag import AODE, TAN, DependencyDiagnostics, NaiveBayes, WeightedGNB

X, y = load_digits(return_X_y=True, as_frame=True)
folds = KFold(3, shuffle=True, random_state=0)
search = GridSearchCV(
    Pipeline([("select", VarianceThreshold()), ("model", NaiveBayes())]),
    {
        "model": [NaiveBayes(), TAN(), AODE(), WeightedGNB(max_order=2)],
        "model__n_bins": [2, 4, 8, 16],
    },
    cv=folds,
).fit(X, y)

results = pd.DataFrame(search.cv_results_)
results["model"] = [type(model).__name__ for model in results["param_model"]]
accuracy = results.pivot(
    index="param_model__n_bins", columns="model", values="mean_test_score"
)
ax = accuracy.plot(
    marker="o", xlabel="n_bins", ylabel="Accuracy", xticks=accuracy.index
)
ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False)
plt.show()

# %%
# The diagnostics as a step
# -------------------------
# With ``output="merged"`` they join each harmful pair of columns into one, so that a
# naive model behind them can stay. ``candidates=[]`` skips the verdict.
merge = DependencyDiagnostics(n_bins=2, output="merged", candidates=[])
merged = make_pipeline(merge, NaiveBayes(categorical_features="all"))
for name, model in {"Naive": NaiveBayes(n_bins=2), "Merged": merged}.items():
    print(f"{name}: accuracy {cross_val_score(model, X, y, cv=folds).mean():.3f}")

names = merge.fit(X, y).get_feature_names_out()
print([name for name in names if " & " in name][:3])
