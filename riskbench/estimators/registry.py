"""The estimators that a suite can name."""

from riskbench.plugins import Catalog

_HERE = "riskbench.estimators"

ESTIMATORS = Catalog(
    "estimator",
    "riskbench.estimators",
    {
        "logistic": (f"{_HERE}.learners.logistic:Logistic", "Logistic regression"),
        "linear": (f"{_HERE}.learners.linear:Linear", "Linear probability model"),
        "lda": (f"{_HERE}.learners.discriminant:LDA", "Linear discriminant analysis"),
        "qda": (f"{_HERE}.learners.discriminant:QDA", "Regularised quadratic discriminant analysis"),
        "knn": (f"{_HERE}.learners.knn:KNN", "Nearest neighbours"),
        "svm": (f"{_HERE}.learners.svm:SVM", "Support vector machine, with Platt's scaling"),
        "rf": (f"{_HERE}.trees.forest:Forest", "Random forest"),
        "adaboost": (f"{_HERE}.trees.adaboost:AdaBoost", "AdaBoost, through its logistic link"),
        "xgboost": (f"{_HERE}.learners.boosting:XGBoost", "Shallow gradient-boosted trees"),
        "bagged_enet": (f"{_HERE}.enet.bagging:BaggedElasticNet", "Elastic nets on balanced bags (EPLR)"),
        "mcmc_glmm": (f"{_HERE}.glmm.model:BayesianGLMM", "Bayesian logistic model, random intercepts"),
        "bayes_net": (f"{_HERE}.network.model:BayesNet", "Discrete Bayesian network"),
        "cox": (f"{_HERE}.learners.cox:Cox", "Cox regression, cause-specific with competing events"),
        "eplt": (f"{_HERE}.enet.absolute:EPLT", "bagged_enet's relative risks as absolute risk"),
        "bcrat": (f"{_HERE}.clinical.bcrat:BCRAT", "Score: BCRAT (Gail model)"),
        "predict": (f"{_HERE}.clinical.predict:Predict", "Score: PREDICT breast, 2.0 to 3.2"),
        "pedigree": (
            f"{_HERE}.clinical.pedigree.score:PedigreeScore",
            "Score: open BOADICEA-structure model",
        ),
        "formula": (f"{_HERE}.clinical.formula:Formula", "Score: a published model from typed coefficients"),
        "column": (f"{_HERE}.clinical.column:ColumnScore", "Score: risks that are already in the table"),
    },
)
