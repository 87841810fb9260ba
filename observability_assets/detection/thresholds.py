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

# A deviation has lasted if it holds for this many minutes. In two samples, it counts for this share of its size.
HELD = 3
BRIEF = 0.2
# A series that jumped as far this many times in the baseline must stay there until chance would do so this seldom.
MIN_JUMPS = 3
RUN_CHANCE = 1e-4
# A baseline often has bursts if they are in this share of its minutes. One more then counts for this share of its size.
BURSTY = 0.03
ONE_BURST = 0.5
# A latency that was measured on fewer requests than this counts for less.
ENOUGH_REQUESTS = 30
# A new pod may be slow and busy for this long.
WARM_UP = timedelta(minutes=3)
# A service whose telemetry has stopped for less than this may only be late with it.
LATE = timedelta(minutes=5)

# The spreads that an alarm needs among up to NARROW series, and how many more for each tenfold beyond that. A level has
# wilder moments than a count.
NARROW = 100
ALARM_LEVEL, LEVEL_BY_WIDTH = 3.0, 2.0
ALARM_COUNT, COUNT_BY_WIDTH = 3.25, 0.25
# A window that is judged unasked stands for this many. A count in it needs so many more spreads, and no alarm comes
# from less baseline than this.
LOOKS = 100
COUNT_UNASKED = 1.0
MIN_HISTORY = timedelta(minutes=5)
# With less baseline than this, a level needs those spreads times the shortfall to this power.
ENOUGH_HISTORY = timedelta(minutes=30)
BY_HISTORY = 0.5
# Harm needs only this share of that severity if its service shows another kind of trouble too.
CORROBORATED = 0.6
# How many times slower requests must be for an alarm: if somebody asks, unasked, and if traffic has risen.
SLOWDOWN, SLOWDOWN_UNASKED, SLOWDOWN_UNDER_LOAD = 1.5, 2.5, 4.0
# How many times as frequent failures must be, and error lines, of which one failure may write many.
MORE_FAILURES, MORE_LINES = 2.0, 3.0
# Traffic has risen at this many times the usual. It accounts for a rise in CPU or failures of up to twice its own.
BUSIER = 1.3
FOLLOWS_TRAFFIC = 2.0
# The severity at which a resource is an alarm, although it has room left and requests show no harm.
EXTREME = 0.6
# A resource has no room left at this share of its limit. It then needs no harm to requests to be an alarm.
NEARLY_FULL = 0.9
# The share of its severity that must have lasted if it has no room left.
AT_LIMIT_HELD = 0.5

# The signals asset judges this much time, once a minute.
SWEEP_WINDOW = timedelta(minutes=3)
# A signal that is already in the graph is stated again when its severity has grown by this much.
MUCH_WORSE = 0.25
