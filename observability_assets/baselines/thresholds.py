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
# A level has a daily shape if, after this many days, its range at one time of day is under this share of its whole
# range. It may then stray from the first by the last share of the second.
SHAPE_DAYS = 7
SHAPED = 0.5
SHAPE_MARGIN = 0.25
