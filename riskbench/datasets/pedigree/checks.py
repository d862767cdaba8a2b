"""What can't be true of a family."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from riskbench.arrays import Bools
from riskbench.datasets.pedigree.family import FEMALE, MALE, NEVER, NOBODY, ONSETS, Records, has_cancer
from riskbench.datasets.pedigree.people import People


def parent_matrix(records: Records) -> csr_array:
    """People × people, with 1 where the column is a parent of the row."""
    children = np.flatnonzero(records["mother"] != NOBODY)
    parents = np.r_[records["father"][children], records["mother"][children]]
    return csr_array((np.ones(len(parents)), (np.r_[children, children], parents)), (len(records),) * 2)


def check(people: People) -> None:
    """Flag the families whose links or histories contradict each other."""
    records, flag = people.records, people.flag
    sex, father, mother = records["sex"], records["father"], records["mother"]
    is_child = mother != NOBODY
    flag(is_child & ((sex[father] != MALE) | (sex[mother] != FEMALE)), "a parent is of the wrong sex")

    _, circle = connected_components(parent_matrix(records), connection="strong")
    own_parent = (father == np.arange(len(records))) | (mother == np.arange(len(records)))
    flag(own_parent | (np.bincount(circle)[circle] > 1), "a person is their own ancestor")

    twin, year = records[records["twin"]], records["birth_year"]
    differ = (twin["father"] != father) | (twin["mother"] != mother) | (twin["sex"] != sex)
    differ |= (twin["birth_year"] != year) & (twin["birth_year"] > 0) & (year > 0)
    flag(differ, "identical twins differ in parents, sex or year of birth")

    first, second = records["breast_age"], records["second_breast_age"]
    for onset in ONSETS:
        flag(records[onset] > records["age"], "a diagnosis comes after the person's age")
    out_of_order = (first == NEVER) | (second < first)
    flag((second != NEVER) & out_of_order, "a second breast cancer has no first one before it")
    flag((sex == MALE) & (records["ovarian_age"] != NEVER), "a man has ovarian cancer")
    flag((sex == FEMALE) & (records["prostate_age"] != NEVER), "a woman has prostate cancer")
    flag(
        records["markers"].any(axis=1) & (first == NEVER), "a person has tumour markers but no breast cancer"
    )


def check_official_rules(people: People, is_target: Bools) -> None:
    """The further rules of BOADICEA and CanRisk files, where a breach would hide relatives from the model."""
    records = people.records
    people.flag(
        has_cancer(records) & (records["birth_year"] == 0), "a person with cancer has no year of birth"
    )
    _, branch = connected_components(parent_matrix(records), directed=False)
    reached = np.isin(branch, branch[is_target])
    people.flag(~np.isin(people.family, people.family[is_target]), "the family has no target")
    people.flag(~(reached | reached[records["twin"]]), "a person is not connected to the target")
