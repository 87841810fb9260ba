"""The numbers that detectors share. A deviation is measured in spreads of the baseline."""

from datetime import timedelta

# A smaller deviation is not a signal.
MIN_DEVIATION = 3.0
# The deviation that gets severity 0.5.
HALF_SEVERITY = 10.0
# A signal is dropped if discounts leave it less severe than this.
MIN_SEVERITY = 0.1
# A baseline sample is a precedent for a signal if it has this share of its severity.
PRECEDENT = 0.8

# The share of a baseline's samples taken as normal when measuring its spread.
NORMAL_SHARE = 0.7
NORMAL_SHARE_KNOWN_GOOD = 0.98

# The smallest spread of a timing: a share of its usual value, and a time that nobody would notice.
TIMING_FLOOR = 0.25
TIMING_FLOOR_US = 2000.0
# A span is very slow if it takes this many times the usual median, and at most this share of the baseline's did.
TAIL_FACTOR = 4
TAIL_SHARE = 0.02

# The smallest spread of a count, as a share of the expected count.
COUNT_FLOOR = 0.25
# Two log lines are one template when this share of their words agree.
TEMPLATE_LIKENESS = 0.7

# With this many samples in a baseline, or spans in a minute, the spread is doubled.
FEW_SAMPLES = 2
# With fewer reports than this, a series has no baseline of its own and cannot be called silent.
STEADY_REPORTS = 5

# The signals asset judges this much time, once a minute.
SWEEP_WINDOW = timedelta(minutes=3)
# A signal that is already in the graph is stated again when its severity has grown by this much.
MUCH_WORSE = 0.25
