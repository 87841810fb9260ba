"""Every number that the ranker judges by. Each detector declares its signals' weights."""

from datetime import timedelta

# The most of a signal's weight that another component's evidence can take away.
EXPLAINED_AWAY = 0.8
# Evidence in a callee explains in full a caller's signal that is up to this many times as severe.
AMPLIFICATION = 2.0
# What is left of a symptom on a service below which nothing is measured: the fault may lie anywhere beyond it.
NOTHING_BELOW = 0.75
# What is left of a suspect's score when the symptom does not depend on it.
OFF_PATH = 0.5

# A reason is preferred to those that it can bring about if its signal is this severe, beside the strongest.
REASON_SHARE = {"memory": 0.5, "disk": 0.5, "liveness": 0.3, "cpu": 0.3}
# Below this severity it is too faint to be preferred at all.
MIN_REASON = 0.25

# A change this shortly before a suspect's first sign counts in full, and one this long before not at all.
PROMPT_CHANGE = timedelta(minutes=5)
STALE_CHANGE = timedelta(minutes=45)
# How often a component changes is judged over this long.
CHANGE_HISTORY = timedelta(days=7)
# The most that a change adds to a score, as a share of it, and the strength at which it becomes the reason.
CHANGE_BOOST = 0.3
CHANGE_AS_REASON = 0.6

# The score that names a cause, and that names another beside it.
MIN_SCORE = 0.2
SEPARATE_FAULT = 0.5

# Probability is proportional to score ** SHARPNESS, beside a rival of this score that stands for "none of these".
SHARPNESS = 3.0
NONE_OF_THESE = 0.2
