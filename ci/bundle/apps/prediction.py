# requires: scikit-learn
"""Fits a small model to the iris measurements, and predicts with it."""

from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

flowers, species = load_iris(return_X_y=True)
model = make_pipeline(StandardScaler(), LogisticRegression()).fit(flowers, species)
predicted = model.predict([[5.1, 3.5, 1.4, 0.2], [6.7, 3.0, 5.2, 2.3]]).tolist()
print(predicted, f"{model.score(flowers, species):.3f}")
assert predicted == [0, 2]
