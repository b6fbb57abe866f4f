"""The names and meanings of PointPCA+'s 40 features. The spelling is the authors'."""

from pcqa_dist.metrics.base import Value

_CHANNELS = {"y": "Y", "u": "Cb", "v": "Cr"}
_AXES = {"x": "first", "y": "second", "z": "third"}
_LENGTH = "0 to ∞, in coordinate units"


def _similarity(name: str, subject: str) -> Value:
    return Value(name, f"similarity of the neighbourhoods' {subject}", "0 to 1", "higher")


def _decorrelation(name: str, subject: str) -> Value:
    return Value(name, f"decorrelation of rank-paired neighbours {subject}", "0 to 2", "lower")


def _from_centroid(point: str, subject: str) -> list[Value]:
    return [
        Value(f"g_{point}2cA", f"distance from own centroid to {subject}", _LENGTH, "lower"),
        *(
            Value(f"g_{point}2plA_{axis}", f"that along the {_AXES[axis]} axis", _LENGTH, "lower")
            for axis in "yz"
        ),
    ]


VALUES = (
    *(_similarity(f"t_mu_{c}", f"mean {name}") for c, name in _CHANNELS.items()),
    *(_similarity(f"t_var_{c}", f"variance of {name}") for c, name in _CHANNELS.items()),
    *(_decorrelation(f"t_cov_{c}", f"in {name}") for c, name in _CHANNELS.items()),
    _similarity("t_varsum", "total colour variance"),
    _similarity("t_omnivariance", "colour omnivariance"),
    _similarity("t_entropy", "colour entropy"),
    Value("g_pB2pA", "distance to the nearest point of the other cloud", _LENGTH, "lower"),
    *(
        Value(f"g_vAB2plA_{axis}", f"that along the {nth} principal axis", _LENGTH, "lower")
        for axis, nth in _AXES.items()
    ),
    *(
        Value(f"g_pA2plA_{axis}", f"offset from own centroid, {_AXES[axis]} axis", _LENGTH, "none")
        for axis in "yz"
    ),
    *_from_centroid("pB", "the other cloud's nearest point"),
    *_from_centroid("cB", "the other neighbourhood's centroid"),
    *(_similarity(f"g_var_{a}", f"variance along the {nth} axis") for a, nth in _AXES.items()),
    *(_decorrelation(f"g_cov_{a}", f"along the {nth} axis") for a, nth in _AXES.items()),
    _similarity("g_omnivariance", "omnivariance"),
    _similarity("g_entropy", "entropy (depends on the unit)"),
    _similarity("g_anisotropy", "anisotropy"),
    _similarity("g_planarity", "planarity"),
    _similarity("g_linearity", "linearity"),
    _similarity("g_surfaceVariation", "surface variation"),
    _similarity("g_sphericity", "sphericity"),
    Value("g_asim_y", "angular similarity of the second principal axes", "0 to 1", "higher"),
    Value("g_paralellity_x", "1 − cosine between the first principal axes", "0 to 2", "lower"),
    Value("g_paralellity_z", "1 − cosine between the third principal axes", "0 to 2", "lower"),
)
NAMES = tuple(value.name for value in VALUES)
