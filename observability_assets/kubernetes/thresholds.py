"""The numbers that findings are judged by."""

from datetime import timedelta

# Severities. Kubernetes itself says that it cannot go on.
CERTAIN = 0.9
# The objects contradict each other, or a container keeps being restarted.
LIKELY = 0.7
# It may pass by itself, or be meant.
POSSIBLE = 0.4
# It may only be starting. It names a cause only while no replica serves.
STARTING = 0.25
# Too little to name a cause: it is early, it has passed, or it follows from something else.
FAINT = 0.12
# Nothing shows that anything has ever used it.
UNUSED = 0.08
# What is left of a severity while all of a workload's replicas still serve, and for a Job.
STILL_SERVING = 0.65
BATCH = 0.7
# What is left of a severity with age: all of it for an hour, and too little to name a cause after a day.
AGE_HOURS, AGE_SHARES = (1, 12, 24, 24 * 30), (1.0, 0.55, 0.2, 0.1)
# What is left of a finding that has cleared, if telemetry shows that it did harm.
CLEARED = 0.7

# A step that Kubernetes takes at once is overdue after the first, and a start after the second.
PROMPTLY = timedelta(seconds=30)
START_UP = timedelta(minutes=2)
# The wait for a node that an autoscaler has asked for.
SCALE_UP = timedelta(minutes=5)
# A restart, an eviction or a failed Job is news for this long.
LATELY = timedelta(minutes=10)
# An object that changed this recently may have brought the trouble.
RECENT = timedelta(hours=1)
# The kubelet's wait before it restarts a container doubles, from the first of these to the second.
FIRST_BACK_OFF, MAX_BACK_OFF = timedelta(seconds=10), timedelta(minutes=5)
# A finding opens an incident once it has lasted this long.
LASTING = timedelta(minutes=1)
# Two names are a slip of one another from this similarity, out of 100.
NEAR_MISS = 75
