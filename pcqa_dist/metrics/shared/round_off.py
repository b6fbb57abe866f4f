"""What keeps round-off from deciding a ratio."""

# Added to a denominator that may be zero, as in the authors' programs.
EPSILON = 2.0**-52
# A quantity this small, relative to those that it was computed from, is round-off.
ROUND_OFF = 1e-12
