"""The names and meanings of PointPCA's descriptors and predictors. The names are the authors'."""

from pcqa_dist.metrics.base import Value

_RANKS = {1: "largest", 2: "middle", 3: "smallest"}

DESCRIPTORS = {
    **{f"g_eigval{n}": f"the {rank} eigenvalue of the positions" for n, rank in _RANKS.items()},
    "g_sum_eigvals": "the total variance of the positions",
    "g_linearity": "linearity",
    "g_planarity": "planarity",
    "g_sphericity": "sphericity",
    "g_anisotropy": "anisotropy",
    "g_omnivariance": "omnivariance",
    "g_eigenentropy": "the eigenentropy of the positions",
    "g_surface_variation": "surface variation",
    "g_roughness": "the distance to the fitted plane",
    **{f"g_parallelity_{axis}": f"1 − the normal's {axis}" for axis in "xyz"},
    "t_R": "red",
    "t_G": "green",
    "t_B": "blue",
    **{f"t_eigval{n}": f"the {rank} eigenvalue of the colours" for n, rank in _RANKS.items()},
    "t_sum_eigvals": "the total variance of the colours",
    "t_eigenentropy": "the eigenentropy of the colours",
}

VALUES = tuple(
    Value(
        f"{prefix}_{name}",
        f"relative difference in the local {statistic} of {meaning}",
        "0 to 2" if prefix == "mean" and name.endswith("entropy") else "0 to 1",
        "lower",
    )
    for prefix, statistic in (("mean", "mean"), ("std", "deviation"))
    for name, meaning in DESCRIPTORS.items()
)
NAMES = tuple(value.name for value in VALUES)
