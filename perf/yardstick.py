"""The script that a user would write, with riskbench's settings: `python perf/yardstick.py FILE REPEATS`."""

import sys

import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import RepeatedStratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler

SETTINGS = {
    "rf": {"n_estimators": 500, "min_samples_leaf": 1},
    "adaboost": {"n_estimators": 200, "learning_rate": 1.0},
    "logistic": {"C": 1.0},
    "linear": {"alpha": 1e-6},
    "lda": {},
    "qda": {"reg_param": 0.05},
    "knn": {"n_neighbors": 25},
}
MODELS = {
    "rf": RandomForestClassifier,
    "adaboost": AdaBoostClassifier,
    "logistic": LogisticRegression,
    "linear": RidgeClassifier,
    "lda": LinearDiscriminantAnalysis,
    "qda": QuadraticDiscriminantAnalysis,
    "knn": KNeighborsClassifier,
}


def mean_auc(frame, model, repeats, folds=10, jobs=-1, smote=True):
    """Plain SMOTE after encoding, which is quicker than SMOTENC."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(drop="first", sparse_output=False),
    )
    pipeline = make_pipeline(columns, *[SMOTE(random_state=0)] * smote, model)
    splits = RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0)
    X, y = frame.drop(columns="event"), frame["event"]
    scores = cross_validate(pipeline, X, y, cv=splits, scoring="roc_auc", n_jobs=jobs, error_score="raise")
    return scores["test_score"].mean()


if __name__ == "__main__":
    patients = pd.read_csv(sys.argv[1])
    for name, model in MODELS.items():
        print(name, mean_auc(patients, model(**SETTINGS[name]), repeats=int(sys.argv[2])))
