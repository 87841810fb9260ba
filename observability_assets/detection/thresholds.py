"""Every number that the detectors judge by. A deviation is measured in spreads of the baseline."""

from datetime import timedelta

# Less than this is not a signal, and this much is severity 0.5.
MIN_DEVIATION = 3.0
HALF_SEVERITY = 10.0
# A signal is dropped if discounts leave it less severe than this.
MIN_SEVERITY = 0.1
# A baseline sample is a precedent for a signal if it has this share of its severity.
PRECEDENT = 0.8
# The smallest spread of a utilisation in per cent.
PERCENT_FLOOR = 2.0
# A utilisation this high is saturated, and is a signal however much it usually varies, unless it is usually near it.
SATURATED = 95.0
USUALLY_BUSY = 80.0

# The share of a baseline's samples taken as normal when measuring its spread.
NORMAL_SHARE = 0.7
NORMAL_SHARE_KNOWN_GOOD = 0.98

# The smallest spread of a timing: a share of its usual value, and a time that nobody would notice.
TIMING_FLOOR = 0.25
TIMING_FLOOR_US = 2000.0

# The smallest spread of a count, as a share of the expected count.
COUNT_FLOOR = 0.25
# Two log lines are one template when this share of their words agree.
TEMPLATE_LIKENESS = 0.7

# With this many samples in a baseline, or spans in a minute, the spread is doubled.
FEW_SAMPLES = 2
# A counter rises in this many minutes for each one in which it resets. Unless its name says that it is one, it must
# also have risen in this many minutes of the baseline.
RISES_A_RESET = 8
COUNTER_RISES = 12

# A component is silent when, after this many reports, it has been quiet this many times its longest pause.
STEADY_REPORTS = 5
MISSED_REPORTS = 2
# A pod that began up to this many minutes before another stopped has replaced it.
HANDOVER = 10
# The severity of silence, with no replica left and with some.
SILENT_SERVICE = 0.8
SILENT_REPLICA = 0.18

# The signals asset judges this much time, once a minute.
SWEEP_WINDOW = timedelta(minutes=3)
# A signal that is already in the graph is stated again when its severity has grown by this much.
MUCH_WORSE = 0.25
