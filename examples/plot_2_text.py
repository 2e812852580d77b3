"""
Text, and the pipeline that you run
===================================

A bag of words cannot see that "not" turns "good" around. The diagnostics find that out
from your own pipeline, and give a model that takes the same raw texts.
"""

# %%
# Simulated reviews
# -----------------
# Each review has one word of praise or blame, which a third of them negate, and a few
# words that say nothing.
import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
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
# The pipeline's steps are refitted in each fold.
usual = make_pipeline(TfidfVectorizer(), MultinomialNB())
diagnostics = DependencyDiagnostics(estimator=usual).fit(reviews, liked)
print(*diagnostics.verdict_.sentences, sep="\n")

plot.causes(diagnostics)
plt.show()

# %%
# The recommended model needs no vectorizer.
for name, model in {"Before": usual, "After": diagnostics.recommend()}.items():
    print(f"{name}: accuracy {cross_val_score(model, reviews, liked).mean():.2f}")

# %%
# What it reads
# -------------
# The score is a sum over words and phrases, so these pictures are exact.
model = diagnostics.recommend().fit(reviews, liked)
plot.term(model, 0)
plt.show()

# %%
plot.document(model, "The story is dull, but the music is great and the cast not bad")
plt.show()
