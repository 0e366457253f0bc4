"""GRNBoost2's core: scikit-learn's boosting, with arboreto's settings and stopping rule."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor

WINDOW = 25


def importances(expression: pd.DataFrame, regulators: pd.Index, target: str) -> pd.Series:
    """Each other regulator's importance for one target. `expression` is samples by genes."""
    predictors = regulators.difference([target])
    model = GradientBoostingRegressor(
        learning_rate=0.01, n_estimators=5000, max_features=0.1, subsample=0.9, random_state=0
    )
    model.fit(expression[predictors].to_numpy(), expression[target], monitor=_has_stalled)
    return pd.Series(model.feature_importances_ * len(model.estimators_), predictors)


def _has_stalled(tree: int, model: GradientBoostingRegressor, _: object) -> bool:
    return tree + 1 >= WINDOW and np.mean(model.oob_improvement_[tree + 1 - WINDOW : tree + 1]) < 0
