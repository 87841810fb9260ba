"""A data set's words for a fault, in ours."""

import re

# The first match wins.
REASONS = {
    "cpu": r"cpu",
    "memory": r"\bmem|\boom\b",
    "disk": r"disk|\bi/o\b",
    "network": r"network|delay|loss",
    "process_down": r"terminat|kill|close",
    "application_error": r"exception|return|error|^f\d$",
}


def reason_of(label: str) -> str | None:
    words = label.lower().replace("_", " ")
    return next((reason for reason, pattern in REASONS.items() if re.search(pattern, words)), None)
