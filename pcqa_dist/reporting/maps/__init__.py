"""Quality maps: per-point values as pictures and as interactive views."""
