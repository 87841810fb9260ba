"""The answer in one sentence."""

from observability_assets.ranking.answer import Answer, Cause

TROUBLES = {
    "cpu": "has been short of CPU",
    "memory": "has been short of memory",
    "disk": "has had disk trouble",
    "network": "has had network trouble",
    "application_error": "has been failing",
    "process_down": "has been down",
    "traffic": "has had unusual traffic",
    "change": "was changed and has misbehaved",
    "dependency": "has been held up by something that it calls",
}
WITHOUT_A_CAUSE = {
    "no_anomaly": "Nothing in the telemetry stands out from its baseline.",
    "insufficient_data": "There is too little telemetry to name a cause.",
}


def headline(answer: Answer) -> str:
    if not answer.likeliest:
        return WITHOUT_A_CAUSE[answer.verdict]
    cause = answer.causes[0]
    trouble = TROUBLES.get(cause.reason, "has behaved unusually")
    return f"The likeliest cause is {_named(cause)}, which {trouble} since {cause.onset:%H:%M} UTC."


def _named(cause: Cause) -> str:
    return f"the node {cause.owner}" if cause.level == "node" else cause.owner
