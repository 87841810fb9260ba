"""The numbers that decide how wide a series' band is."""

from datetime import timedelta

# A job that runs once a week is seen twice.
DAYS = 14
# With less history than the first a series has no band. With less than the second, its one worst day counts as normal.
MIN_HOURS = 12
MIN_DAYS = 3
# A series' level is its mean over this long.
LEVEL_PERIOD = timedelta(minutes=30)

# A band's margin is a share of how far the series has strayed from its median. It starts at 1, would be a half after
# this many more days, and never falls below the second.
MARGIN_DAYS = 4
MIN_MARGIN = 0.4
# The least margin, as a share of the median. A flat series has strayed nowhere.
MIN_CHANGE = 0.02
# A level has a daily shape after this many days, if it swings through this share of its whole range on most days. One
# that only bursts now and then does not.
SHAPE_DAYS = 7
MIN_SWING = 0.25
# At a time of day when it keeps to under the first of these shares of its whole range, it may stray by the second.
SHAPED = 0.5
SHAPE_MARGIN = 0.25
# It has a weekly shape if its days of the week lie this many times further apart than one does from week to week.
WEEKLY = 3

# A series follows its service's traffic on a day when a line fits with this R², and the traffic varied by this factor.
FOLLOWS = 0.8
TRAFFIC_SWING = 1.5
# It may be this share above that line.
TRAFFIC_MARGIN = 0.3

# A series drifts if its highest values of so many hours lie on a rising line, with at least this R².
DRIFT_HOURS = 4
STRAIGHT = 0.95
