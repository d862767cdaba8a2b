"""What a column's header suggests that it is."""

import re

_CODE = r"( ?(id|no|nr|num|number|code|name|key))?"
_UNITS = {
    "days": "days?|d",
    "weeks": "weeks?|wks?",
    "months": "months?|mo|mos|mths?",
    "years": "years?|yrs?|y",
}
_UNIT = "|".join(_UNITS.values())
_ENDPOINT = "death|event|recur|relaps|progress|censor|last|outcome|failure"

PATIENT = rf"(patient|pat|pt|subject|subj|participant|person|individual|record){_CODE}|(p|study ?|u?subj)?id|mrn|seqno"
IDENTIFIER = rf"{PATIENT}|.*\b(id|identifier)|id .*|(father|mother|sample|case|row)(id|s? ?names?| ?(no|nr|number))|index|#"
GROUP = rf"(fam|family|household|pedigree|ped|kindred|cluster|pair|match(ed)?( set)?){_CODE}|case id"
SITE = rf"((study|trial|treating) )?(hosp|hospital|site|cent(er|re)|clinic|inst|institution|region|regl|province|country|cohort){_CODE}"
FOLLOW_UP = (
    rf".*\b(follow ?up|f ?u|fup|futime|surv[a-z]*|os|dfs|rfs|pfs|efs|dss|tte)\b.*|(time|{_UNIT}) (to|until) .*({_ENDPOINT}).*"
    rf"|((obs|observation|event|[a-z]{{1,3}}) ?)?time( in)?( ({_UNIT}))?|days|weeks|months|years|person ?years|edrel"
)
END_AGE = rf"end ?age|age (at )?(end|exit|onset|{_ENDPOINT}).*"
OTHER_ENDPOINT = r"(?!.*(prior|previous|histor|famil|mother|father|score|risk|predict)).*\b(recur|relaps|death|dead|died|deceased|vital status|surviv|progression|mortality|censor).*"
ENTRY_DATE = r".*(diagnos|\bdx\b|entry|enrol|baseline|surgery|start|random|inclusion|admi|index).*"
CONTACT_DATE = r".*(last|follow|\bfu\b|\bend|exit|censor|seen).*"
DEATH_DATE = r".*(death|died|\bdod\b).*"
CALENDAR_YEAR = r".*(year|\byr).*"
BIRTH_YEAR = r"yob|.*birth.*"
NOMINAL = r".*\b(race|ethnic[a-z]*|marstat|marital|histology|occupation|religion|subtype)\b.*"
FATHER, MOTHER = rf"(father|fath|dad|fa){_CODE}", rf"(mother|moth|mom|mum|mo){_CODE}"
SEX, PROBAND = "sex|gender", "proband"


def words(name: str) -> str:
    """`PatientID` and `patient_id` are both "patient id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def looks_like(name: str, pattern: str) -> bool:
    return re.fullmatch(pattern, words(name)) is not None


def unit_in(name: str) -> str | None:
    for unit, pattern in _UNITS.items():
        if looks_like(name, rf".*(\b({pattern})|{unit[:-1]}s?)"):
            return unit
    return next((unit for unit in _UNITS if looks_like(name, rf"{unit}\b.*")), None)
