"""The names of columns and of stimuli, as people spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

TEXT_COLUMNS = frozenset(
    {"stimulus", "reference", "distorted", "content", "distortion", "split", "ratings", "error"}
)
NUMBER_COLUMNS = frozenset({"mos", "std", "ci", "votes", "predicted_mos"})

# Without case or punctuation. A synonym counts only where no earlier one is in the header.
_SYNONYMS = {
    "stimulus": "stimulus stimuli stimulusname stimulusid ppc plyname name filename file "
    "pointcloud pcname",
    "reference": "reference ref referencefile referencepath referencecloud referencename reffile "
    "refpath refname original",
    "distorted": "distorted dist dis distortedfile distortedpath distortedcloud distortedname "
    "distfile distpath distname degraded decoded processed",
    "content": "content contents contentname src source",
    "distortion": "distortion distortiontype disttype codec",
    "split": "split",
    "mos": "mos meanopinionscore subjectivescore subjectivemos",
    "std": "std stdev stddev sd standarddeviation mosstd stdmos",
    "ci": "ci ci95 95ci confidenceinterval mosci",
    "votes": "votes nvotes numvotes nratings",
    "ratings": "ratings",
    "predicted_mos": "predictedmos",
    "error": "error",
}
_RANKS = {
    synonym: (column, rank)
    for column, synonyms in _SYNONYMS.items()
    for rank, synonym in enumerate(synonyms.split())
}
# What heads a row or column that sums up the others. The second kind could also be a name.
_AVERAGES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "median"})
_STATISTICS = frozenset(
    {"min", "minimum", "max", "maximum", "var", "variance", "sem", "count", "n"}
)

TEXT_SUFFIXES = (".xyz", ".xyzrgb", ".xyzn", ".pts", ".csv", ".tsv", ".txt", ".asc")
PLAIN_SUFFIXES = (".ply", ".las", ".laz", ".pcd", ".npy", ".npz", *TEXT_SUFFIXES)
CLOUD_SUFFIXES = (*PLAIN_SUFFIXES, ".gz", ".zip")
# The official WPC sheet ends each file name with an apostrophe.
_EXTENSION = re.compile(rf"({'|'.join(map(re.escape, CLOUD_SUFFIXES))}){{1,2}}'?$", re.I)


def bare(name: str) -> str:
    """A heading or a label without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def known_column(heading: str) -> str | None:
    """Our name for a column with this heading, if it is one of ours."""
    return _lookup(heading)[0] or None


def is_average(label: str) -> bool:
    """Whether a label is one such as "Mean" or "Total", which no stimulus or person has."""
    return bare(label) in _AVERAGES or known_column(label) == "mos"


def is_statistic(label: str) -> bool:
    """Whether a label is that of an average, or one such as "SD" or "Max"."""
    return is_average(label) or bare(label) in _STATISTICS or known_column(label) in NUMBER_COLUMNS


def canonical_columns(headings: Sequence[str]) -> list[str]:
    """The headings, with the likeliest synonym of each of our columns replaced by our name."""
    best: dict[str, int] = {}
    found = [_lookup(heading) for heading in headings]
    for column, rank in found:
        best[column] = min(rank, best.get(column, rank))
    return [
        column if column and rank == best[column] else heading
        for heading, (column, rank) in zip(headings, found, strict=True)
    ]


def _lookup(heading: str) -> tuple[str, int]:
    # `<label>.<value>` is a metric's column, and "MOS (1-5)" is the MOS.
    if re.search(r"\w\.[^\W\d]", heading):
        return "", 0
    column, rank = _RANKS.get(bare(re.sub(r"[(\[][\d\s.%–-]*[)\]]$", "", heading)), ("", 0))
    return column, -1 if heading == column else rank


def without_extension(name: str) -> str:
    """A name or a path without the extension of a cloud file; "qp_0.5" has none."""
    return _EXTENSION.sub("", name) or name


def stem(path: str) -> str:
    """The name of a cloud file, without its folders or extension."""
    return without_extension(path.replace("\\", "/").rsplit("/", 1)[-1])


def name_key(name: str) -> str:
    """What the spellings of one stimulus or file share."""
    name = without_extension(name.strip().strip("'")).replace("\\", "/").removeprefix("./")
    return unicodedata.normalize("NFC", name).casefold()


def some(names: Iterable[object], limit: int = 5) -> str:
    """The first few names, for a message."""
    listed = [str(name) for name in names]
    rest = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(name if name.isprintable() else repr(name) for name in listed[:limit]) + rest
