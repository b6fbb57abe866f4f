"""PCM_RR's 21 features, and the weights that its authors fitted."""

from pcqa_dist.metrics.base import Value

_STATISTICS = ("mean", "std", "median", "mode", "entropy", "energy", "occupancy")
_OF_NORMALS = ("mean", "rank_std", "point_std", "median", "entropy", "energy", "occupancy")

GEOMETRY = tuple(f"geometry_{name}" for name in _STATISTICS)
LUMINANCE = tuple(f"luminance_{name}" for name in _STATISTICS)
NORMALS = tuple(f"normal_{name}" for name in _OF_NORMALS)
NAMES = GEOMETRY + LUMINANCE + NORMALS

WEIGHTS = (
    0.140825212652, 0.114805163939, 0.0116116557837, 0.00727004127369,
    0.0714734890702, 0.0650673469584, 0.00438328363084,
    0.0586759215862, 0.0140785858978, 0.0459164516857, 0.0119053449216,
    0.0246809632235, 0.28497193687, 0.0444340715321,
    0.00106633447699, 0.00153096400019, 0.0349128070292, 0.0312758028003,
    9.44215299653e-05, 0.0237707416985, 0.00724945944001,
)  # fmt: skip

VALUES = (
    Value("score", "the weighted sum of the 21 differences", "0 or more", "lower", headline=True),
    *(
        Value(name, f"absolute difference in feature {number}", "0 or more", "lower")
        for number, name in enumerate(NAMES, start=1)
    ),
)
