"""The published databases: their stimuli by name, and where to get them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import product

from pcqa_dist.databases.matching import stimulus_key
from pcqa_dist.io.names import stem

Labels = dict[str, str]
"""A stimulus's ``stimulus``, ``content`` and ``distortion``, and its ``split`` if there is one."""


@dataclass(frozen=True)
class Database:
    """A published database.

    Attributes
    ----------
    common_names : bool
        Whether users give their own clouds such names too, as they do loot_1.
    """

    name: str
    scale: tuple[int, int]
    publisher: str
    paper: str
    url: str | None
    list_stimuli: Callable[[], Iterator[Labels]]
    common_names: bool = False

    @cached_property
    def stimuli(self) -> dict[str, Labels]:
        """The labels of each stimulus, by `stimulus_key`."""
        return {stimulus_key(labels["stimulus"]): labels for labels in self.list_stimuli()}

    @cached_property
    def contents(self) -> list[str]:
        """The names of the references."""
        return list(dict.fromkeys(labels["content"] for labels in self.stimuli.values()))

    def labels(self, name: str) -> Labels | None:
        """The labels of the stimulus with this name or path."""
        return self.stimuli.get(stimulus_key(stem(name)))

    def is_evident(self, keys: Set[str]) -> bool:
        """Whether these of its stimuli are no coincidence: a whole content, or some of each."""
        counts = Counter(self.stimuli[key]["content"] for key in keys)
        whole = len(self.stimuli) // len(self.contents)
        return (
            not self.common_names or len(counts) == len(self.contents) or whole in counts.values()
        )


_BASICS_SPLITS = {
    **dict.fromkeys((2, 4, 16, 17, 18, 31, 34, 37, 39, 42, 60, 62, 64, 71, 73), "validation"),
    **dict.fromkeys((1, 5, 7, 12, 19, 29, 30, 32, 38, 47, 57, 59, 61, 63, 66), "test"),
}
_BASICS_RATES = {
    "geocnn": range(1, 5),
    "gpcc-octree-predlift": range(2, 7),
    "gpcc-octree-raht": range(2, 7),
    "vpcc": range(6),
}
_BASICS_ABSENT_GEOCNN = {(32, 1), (32, 2), (32, 3), (32, 4), (68, 1), (68, 2)}


def _basics() -> Iterator[Labels]:
    for source, (codec, rates) in product(range(1, 76), _BASICS_RATES.items()):
        for rate in rates:
            if codec != "geocnn" or (source, rate) not in _BASICS_ABSENT_GEOCNN:
                yield {
                    "stimulus": f"p{source:02}_{codec}_r{rate:02}",
                    "content": f"p{source:02}",
                    "distortion": codec,
                    "split": _BASICS_SPLITS.get(source, "train"),
                }


_WPC_CONTENTS = (
    "bag banana biscuits cake cauliflower flowerpot glasses_case honeydew_melon house litchi "
    "mushroom pen_container pineapple ping-pong_bat puer_tea pumpkin ship statue stone tool_box"
)
_WPC_SETTINGS = {
    "downsampling": [f"level_{level}" for level in (7, 8, 9)],
    "gaussian-noise": [f"gsigma_{g}_tsigma_{t}" for g in (0, 2, 4) for t in (8, 16, 32)],
    "gpcc-trisoup": [f"tsl_{g}_tqs_{t}" for g in (4, 6, 8) for t in (64, 128, 256, 512)],
    "vpcc": [f"gQP_{g}_tQP_{t}" for g in (1, 2, 3) for t in (1, 2, 3)],
    "gpcc-octree": [f"pqs_1_qs_{t}_rounded" for t in (16, 32, 48, 64)],
}


def _wpc() -> Iterator[Labels]:
    for content, (distortion, settings) in product(_WPC_CONTENTS.split(), _WPC_SETTINGS.items()):
        for setting in settings:
            yield {"stimulus": f"{content}_{setting}", "content": content, "distortion": distortion}


# In the order of the columns of Final_MOS.mat.
_SJTU_CONTENTS = "redandblack,ULB Unicorn,loot,soldier,Romanoillamp,longdress,statue,shiva,hhi"
_SJTU_DISTORTIONS = (
    "octree",
    "colour-noise",
    "downsampling",
    "downsampling+colour-noise",
    "downsampling+geometry-noise",
    "geometry-noise",
    "colour-noise+geometry-noise",
)


def _sjtu() -> Iterator[Labels]:
    for content, index in product(_SJTU_CONTENTS.split(","), range(42)):
        distortion = _SJTU_DISTORTIONS[index // 6]
        yield {"stimulus": f"{content}_{index}", "content": content, "distortion": distortion}


_MPCCD_CONTENTS = (
    "amphoriskos_vox10 biplane_vox10 head_00039_vox9 longdress_vox10_1300 loot_vox10_1200 "
    "romanoillamp_vox10 soldier_vox10_0690 the20smaria_00600_vox10"
)
_MPCCD_CODECS = ("octree-predlift", "octree-raht", "trisoup-predlift", "trisoup-raht", "vpcc")


def _mpccd() -> Iterator[Labels]:
    for content, codec in product(_MPCCD_CONTENTS.split(), _MPCCD_CODECS):
        for rate in range(1, 6 if codec == "vpcc" else 7):
            name = f"{content}_dec_geom{rate:02}_text{rate:02}"
            name = f"tmc2_{name}" if codec == "vpcc" else f"tmc13_{name}_{codec}"
            yield {"stimulus": name, "content": content, "distortion": codec}


BASICS = Database(
    "BASICS",
    (1, 5),
    "Nantes Université and partners",
    'Ak et al., "BASICS: Broad Quality Assessment of Static Point Clouds in a Compression '
    'Scenario", IEEE Transactions on Multimedia, 2024, arXiv:2302.04796',
    None,
    _basics,
)
WPC = Database(
    "WPC",
    (0, 100),
    "University of Waterloo and Qingdao University",
    'Liu, Su, Duanmu, Liu and Wang, "Perceptual Quality Assessment of Colored 3D Point Clouds", '
    "IEEE TVCG, 2023, doi:10.1109/TVCG.2022.3167151",
    "https://github.com/qdushl/Waterloo-Point-Cloud-Database",
    _wpc,
)
SJTU = Database(
    "SJTU-PCQA",
    (1, 10),
    "Shanghai Jiao Tong University",
    'Yang, Chen, Ma, Xu, Tang and Sun, "Predicting the Perceptual Quality of Point Cloud: A '
    '3D-to-2D Projection-Based Exploration", IEEE Transactions on Multimedia, 2021',
    None,
    _sjtu,
    common_names=True,
)
MPCCD = Database(
    "M-PCCD",
    (1, 5),
    "Multimedia Signal Processing Group, EPFL",
    'Alexiou, Viola, Borges, Fonseca, de Queiroz and Ebrahimi, "A comprehensive study of the '
    'rate-distortion performance in MPEG point cloud compression", APSIPA Transactions on Signal '
    "and Information Processing, 2019",
    None,
    _mpccd,
)
DATABASES = (BASICS, WPC, SJTU, MPCCD)


def count_stimuli(names: Iterable[str], *, expected: bool = False) -> list[tuple[int, Database]]:
    """How many of each database's stimuli are among these names or paths, the most first.

    Unless the names are `expected` to be a known database's, a coincidence counts as none.
    """
    keys = {stimulus_key(stem(name)) for name in names}
    counts = []
    for database in DATABASES:
        found = keys & database.stimuli.keys()
        counts.append((len(found) if expected or database.is_evident(found) else 0, database))
    return sorted(counts, key=lambda count: -count[0])


def database_of(names: Collection[str]) -> Database | None:
    """The known database that nearly all of these stimuli belong to."""
    count, database = count_stimuli(names)[0]
    return database if count > 0.9 * len(names) else None
