"""The numbers that decide which slices are believed. `tests.benchmarks.explain_simulated` measures them."""

# The chance of naming a slice in a quiet window, over all the slices that could have been named.
FALSE_ALARM = 0.01
# How many intervals of a slice's own history weigh as much as what its series' noise predicts for it.
PRIOR_INTERVALS = 12.0
# A slice has moved at least this much, relative to what was expected of it…
MIN_CHANGE = 0.1
# …and this many times as much as the rest…
MIN_CONTRAST = 2.0
# …and holds this share of the change.
MIN_SHARE = 0.15
MAX_SLICES = 6
# The whole has moved if it is this many standard deviations from its baseline.
MOVED = 3.0
# A fault hits its series unevenly. These are the spreads that are tried, as shares of its mean effect.
UNEVENNESS = (0.3, 1.0)
# What a condition keeps out was spared, if on a log scale it moved less than this share as far as the slice.
MIN_ECHO = 1 / 3
