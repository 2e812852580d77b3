"""
Text under MultinomialNB
========================

A bag of words cannot see that "not" turns "good" around. The diagnostics find that out
from the sparse counts, and name the words.
"""

# %%
# Simulated reviews
# -----------------
# Each review has one word of praise or blame, which a third of them negate, and a few
# words that say nothing.
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from sknbdiag import DependencyDiagnostics, plot

rng = np.random.default_rng(0)
filler = ["film", "plot", "cast", "music", "story", "ending", "really", "overall"]
reviews, liked = [], []
for _ in range(2000):
    praises, negates, ironic = rng.random(3) < [0.5, 0.33, 0.05]
    opinion = rng.choice(["good", "great"] if praises else ["bad", "dull"])
    reviews.append(" ".join([*rng.choice(filler, 4), *["not"] * int(negates), opinion]))
    liked.append("liked" if praises ^ negates ^ ironic else "disliked")
print(*reviews[:3], sep="\n")

# %%
# The verdict
# -----------
# Pass the matrix as your model gets it. ``feature_names`` carries the words into the
# verdict and its tables.
vectorizer = CountVectorizer()
counts = vectorizer.fit_transform(reviews)
diagnostics = DependencyDiagnostics(estimator=MultinomialNB()).fit(
    counts, liked, feature_names=vectorizer.get_feature_names_out()
)
print(*diagnostics.verdict_.sentences, sep="\n")

plot.causes(diagnostics)
plt.show()

# %%
# The pairs of words
# ------------------
# ``gain`` is the log loss that joining a pair recovers.
pd.DataFrame(diagnostics.pairs_)[["feature_a", "feature_b", "gain"]].head().round(3)

# %%
# The recommended model takes the place of ``MultinomialNB`` in the pipeline.
for model in MultinomialNB(), diagnostics.recommend():
    pipeline = make_pipeline(CountVectorizer(), model)
    print(f"{model}: accuracy {cross_val_score(pipeline, reviews, liked).mean():.2f}")
