"""Says whether an answer is right."""


def scope_of(cause):
    return {key: str(value) for key, value in (getattr(cause, "scope", None) or {}).items()}


def mistake(expected, answer):
    """The first thing that is wrong: `verdict`, `cause`, `scope` or `reason`. None if the answer is right."""
    if not (expected.service or expected.component):
        return None if answer.verdict == "no_anomaly" else "verdict"
    if answer.verdict != "cause_found" or not answer.causes:
        return "verdict"
    first = answer.causes[0]
    if first.service != expected.service or expected.component not in (None, first.component):
        return "cause"
    if scope_of(first) not in expected.scopes:
        return "scope"
    if expected.reason not in (None, first.reason) or first.reason == expected.not_reason:
        return "reason"
    return None
