"""Models and populations for the simulations. Millions of fits leave no time for input checks."""

import numpy as np
from scipy.linalg.lapack import dposv
from scipy.special import ndtr
from sklearn.tree import DecisionTreeRegressor


def fit_ridge(X, y):
    """Weights and intercept, as scikit-learn's Ridge(alpha=1). On labels ±1 it classifies."""
    centre, level = X.sum(axis=0) / len(X), y.sum() / len(y)
    centred = X - centre
    gram = centred.T @ centred
    gram.flat[:: len(gram) + 1] += 1
    weights = dposv(gram, centred.T @ (y - level))[1]
    return weights, level - centre @ weights


def fit_tree(X, y):
    tree = DecisionTreeRegressor(max_depth=5, min_samples_leaf=5, random_state=0)
    return tree.fit(X.astype(np.float32), y, check_input=False)


def predict(model, X):
    if isinstance(model, tuple):
        return X @ model[0] + model[1]
    return model.tree_.predict(X.astype(np.float32)).ravel()


FITS = {"ridge": fit_ridge, "tree": fit_tree}


class Population:
    """Standard normal features, and a linear signal plus unit noise. Its sign is the class."""

    def __init__(self, task, weights, offset=0.0):
        self.classify = task == "classification"
        self.weights, self.offset = weights, offset

    @classmethod
    def even(cls, task, n_features):
        """Every feature matters equally, and the signal has variance 2."""
        return cls(task, np.full(n_features, np.sqrt(2 / n_features)))

    def draw(self, random, n):
        X = random.standard_normal((n, len(self.weights)))
        y = X @ self.weights + self.offset + random.standard_normal(n)
        return X, np.sign(y) if self.classify else y

    def losses(self, model, X, y):
        """Errors for classification, and squared errors for regression."""
        predicted = predict(model, X)
        return 1.0 * (np.sign(predicted) != y) if self.classify else (predicted - y) ** 2

    def score(self, model, X, y):
        """The error rate, or the root mean squared error."""
        return self.losses(model, X, y).mean() ** (1 if self.classify else 0.5)

    def risk(self, model, random):
        """The mean loss on new rows: from 20,000 for a tree, else exact or by quadrature."""
        if not isinstance(model, tuple):
            return self.losses(model, *self.draw(random, 20_000)).mean()
        weights, intercept = model
        if not self.classify:
            return ((weights - self.weights) ** 2).sum() + (intercept - self.offset) ** 2 + 1
        norm = np.linalg.norm(weights)
        along = weights @ self.weights / norm
        across = np.sqrt(1 + self.weights @ self.weights - along**2)
        positive = ndtr((along * _GRID + self.offset) / across)
        return _MASS @ np.where(norm * _GRID + intercept > 0, 1 - positive, positive)


_GRID = np.linspace(-6, 6, 2400)
_MASS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()
