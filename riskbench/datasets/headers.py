"""What a column's header suggests that it is. The patterns match a header's `words`."""

import re

import pandas as pd

_CODE = r"( ?(id|no|nr|num|number|code|name|key))?"
_UNITS = {
    "days": "days?|d",
    "weeks": "weeks?|wks?",
    "months": "months?|mo|mos|mths?",
    "years": "years?|yrs?|y",
}
_UNIT = "|".join(_UNITS.values())
_ENDPOINT = "death|event|recur|relaps|progress|censor|last|outcome|failure"

PATIENT = rf"(patient|subject|subj|participant|person|record){_CODE}|(p|(pt|pat|study) ?|u?subj)?id|mrn|seqno"
IDENTIFIER = (
    rf"{PATIENT}|.*\b(id|identifier)|id .*|#|row"
    r"|(father|mother|sample|case|row)(id|s? ?names?| ?(no|nr|number))"
)
GROUP = rf"(fam|family|household|pedigree|ped|kindred|cluster|pair|match(ed)?( set)?){_CODE}|case id"
SITE = (
    r"((study|trial|treating) )?"
    rf"(hosp|hospital|site|cent(er|re)|clinic|inst|institution|region|regl|province|country|cohort){_CODE}"
)
FOLLOW_UP = (
    r"(?!.*\b(score|risk|prob|predict|dose|age\b))("
    r".*\b(follow ?up|fup|futime|surv(?!ey|eil)[a-z]*|dfs|rfs|pfs|efs|dss)\b.*"
    rf"|(time|{_UNIT}) (to|until) .*({_ENDPOINT}).*"
    rf"|(os|f ?u|tte|(obs|observation|event|os|fu|rfs|dfs|pfs|[a-z]) ?time|time)( in)?( ?({_UNIT}))?"
    r"|days|weeks|months|person ?years)"
)
END_AGE = rf"end ?age|age (at )?(end|exit|onset|{_ENDPOINT}).*"
OTHER_ENDPOINT = (
    r"(?!.*(prior|previous|histor|famil|mother|father|score|risk|predict))"
    r".*\b(recur|relaps|death|dead|died|deceased|vital status|surviv|progression|mortality|censor).*"
)
ENTRY_DATE = r".*(diagnos|\bdx\b|entry|enrol|baseline|surgery|start|random|inclusion|admi|index).*"
CONTACT_DATE = r".*(last|follow|\bfu\b|\bend|exit|censor|seen).*"
DEATH = r"(?!(no|not|non) ).*(death|died|dead|deceased|\bdod\b).*"
DATE = r".*\b(dates?|datum|fecha|dt|dob)\b.*|.*[a-z]{2}(?<!up)(date|datum)"
ANY_DATE = f"{DATE}|{ENTRY_DATE}|{CONTACT_DATE}|{DEATH}"
CALENDAR_YEAR = r".*(year|\byr).*"
BIRTH_YEAR = r"yob|birth ?(year|yr)|(year|yr) (of )?birth"
NOMINAL = r".*\b(race|ethnic[a-z]*|marstat|marital|histology|occupation|religion|subtype)\b.*"
FATHER, MOTHER = rf"(father|fath|dad|fa){_CODE}", rf"(mother|moth|mom|mum|mo){_CODE}"
SEX, PROBAND = "sex|gender", "proband"


def words(name: str) -> str:
    """`PatientID` and `patient_id` are both "patient id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower()))


def looks_like(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, words(name)) is not None


def unit_in(name: str) -> str | None:
    for unit, pattern in _UNITS.items():
        if looks_like(name, rf".*(\b({pattern})|{unit[:-1]}s?)"):
            return unit
    return next((unit for unit in _UNITS if looks_like(name, rf"{unit}\b.*")), None)


def is_varied(cells: pd.Series) -> bool:
    """Whether it has as many values as an identifier would."""
    return cells.iloc[:: max(1, len(cells) // 1_000)].astype(str).nunique() > min(20, len(cells) / 4)


def likely_id(frame: pd.DataFrame) -> str | None:
    found = [name for name in frame if looks_like(name, PATIENT) and is_varied(frame[name])]
    # A column that names the patient outranks a plain "id", which may number her visits.
    return min(found, key=lambda name: words(name) == "id", default=None)


def is_date(name: str, column: pd.Series) -> bool:
    """Also if it can't be read as such: words of another language, or days since some epoch."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return True
    return looks_like(name, DATE) and is_varied(column) and (column.dtype != float or column.median() > 3_000)


def is_time(name: str, column: pd.Series, pattern: str = FOLLOW_UP) -> bool:
    is_number = looks_like(name, pattern) and column.dtype == float
    return is_number and column.nunique() > 3 and not is_date(name, column)
