"""Every number that the ranker judges by. Each detector declares its signals' weights."""

from datetime import timedelta
from typing import NamedTuple

# The most of a signal's weight that another component's evidence can take away.
EXPLAINED_AWAY = 0.8
# Evidence in a callee explains in full a caller's signal that is up to this many times as severe.
AMPLIFICATION = 2.0
# What is left of a symptom on a service below which nothing is measured: the fault may lie anywhere beyond it.
NOTHING_BELOW = 0.75
# What is left of a suspect's score when the symptom does not depend on it.
OFF_PATH = 0.5
# What is left of it when others have alarms, and it cannot be behind any of them.
NO_ALARM = 0.5

# A reason is preferred to those that it can bring about if its signal is this severe, beside the strongest.
REASON_SHARE = {"memory": 0.5, "disk": 0.5, "liveness": 0.3, "cpu": 0.3}
# Below this severity it is too faint to be preferred at all.
MIN_REASON = 0.25


class Effect(NamedTuple):
    """A change counts for `weight` if trouble follows within `prompt`, and fades to nothing at `stale`."""

    weight: float
    prompt: timedelta
    stale: timedelta


# No change is taken to be closer than this when the chance of a coincidence is worked out.
PROMPT_CHANGE = timedelta(minutes=5)
CHANGE_EFFECTS = {
    # A rollout takes minutes to reach its replicas, and maintenance goes on for a while.
    **dict.fromkeys(
        ("deployment", "rollback", "maintenance"), Effect(1.0, timedelta(minutes=10), timedelta(minutes=30))
    ),
    # A setting acts as soon as it is read again.
    "config": Effect(1.0, PROMPT_CHANGE, timedelta(minutes=15)),
    # A restart brings nothing new, so it hurts at once or not at all.
    "restart": Effect(0.8, timedelta(minutes=2), timedelta(minutes=10)),
    # It may not have touched anything that runs.
    "other": Effect(0.75, PROMPT_CHANGE, timedelta(minutes=15)),
}
# A version is timed from its first request where telemetry shows that. Each healthy minute since speaks for it.
SEEN_RELEASE = Effect(1.0, PROMPT_CHANGE, timedelta(minutes=20))
# A leak or a backlog takes time to show. These replace `prompt` and `stale` for such trouble.
GRADUAL_CHANGE = timedelta(minutes=20)
STALE_CHANGE = timedelta(minutes=45)
# How often a component changes is judged over this long. An answer waits for the telemetry of the second.
CHANGE_HISTORY = timedelta(days=7)
INFERRED_HISTORY = timedelta(hours=3)
# A record and a sighting of the same version or flag are one change if they are this close.
SAME_CHANGE = timedelta(minutes=30)
# What a changed component with no signals gets of its dependent's score, if the others and its own telemetry are well.
LONE_DEPENDENT = 0.6
# The most that a change adds to a score, as a share of it, and the strength at which it becomes the reason.
CHANGE_BOOST = 0.3
CHANGE_AS_REASON = 0.6

# Beside a new signal that is worth the first of these, trouble from before the window keeps the second of its severity.
NEW_TROUBLE, OLD_TROUBLE = 0.3, 0.25
# A signal is old if its kind had this share of its severity just before the window.
STANDING = 0.6

# A slice gives a suspect its scope if it is this severe, beside the signal that shows the reason.
SCOPE_SHARE = 0.3

# An earlier incident is like this one from the first similarity, and nearly the same from the second.
ALIKE, SAME = 0.6, 0.85
# A precedent's vote is its similarity to this power. All the votes multiply a score by at most the lift.
VOTE_SHARPNESS, PRECEDENT_LIFT = 8, 4.0
# A cause with all the votes, from incidents that are the same, gets this many times the best score.
PRECEDENT_LEAD = 1.5
# The severity from which a component counts as hit.
IN_TROUBLE = 0.25
# The lead of the suspect whose usual spread fits best, and the log-likelihood over which it fades.
SPREAD_LIFT, SPREAD_SCALE = 1.5, 4.0

# The score that names a cause, and that names another beside it.
MIN_SCORE = 0.2
SEPARATE_FAULT = 0.5

# Probability is proportional to score ** SHARPNESS, beside a rival of this score that stands for "none of these".
SHARPNESS = 2.5
NONE_OF_THESE = 0.15
# What all the suspects share if a cause is named, and if none is. Real systems are harder than simulated ones, so
# the first is lower than those would support.
MAX_PROBABILITY, MAX_UNNAMED = 0.97, 0.2
