"""The real cohorts that a suite can name. Each is a function that returns a Source."""

from riskbench.plugins import Catalog

_SUMMARIES = {
    "rotterdam": "2,982 breast cancers: death within five years",
    "rotterdam_node_positive": "1,546 node-positive breast cancers, to pair with gbsg: recurrence or death",
    "gbsg": "686 node-positive breast cancers: recurrence or death within five years",
    "ncctg": "228 advanced lung cancers at 18 sites: death within a year",
    "colon": "929 colon cancers in a trial: death within five years",
    "wilms": "4,028 Wilms tumours in two trials: relapse within three years",
    "flchain": "7,874 residents over 50: death within five years",
    "flchain_cancer": "7,874 residents over 50: death from cancer within two years (rare)",
    "nafld": "17,549 people with fatty liver disease and their controls: death within a year (rare)",
    "biopsy": "699 breast aspirates, scored by eye: malignancy",
    "wdbc": "569 breast aspirates, measured from images: malignancy",
}

COHORTS = Catalog(
    "cohort",
    "riskbench.cohorts",
    {name: (f"riskbench.datasets.public:{name}", summary) for name, summary in _SUMMARIES.items()},
)
