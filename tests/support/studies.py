"""Synthetic subjective studies: every MOS here is made up."""

import numpy as np
import pandas as pd

CODECS = {"octree": 1.0, "trisoup": 0.7, "video": 0.45}


def synthetic_study(contents=6, rates=5, seed=0, prefix="c"):
    """Three codecs per content. MOS follows every column of numbers but ``toy.c``."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        [
            (f"{prefix}{content}_{codec}_r{step}", f"{prefix}{content}", codec, cost, step)
            for content in range(contents)
            for codec, cost in CODECS.items()
            for step in range(rates)
        ],
        columns=["stimulus", "content", "distortion", "cost", "step"],
    )
    steps = table.pop("step") / (rates - 1)
    quality = 5 * steps - 2.5 + np.repeat(random.normal(0, 0.5, 3 * contents), rates)

    def noisy(deviation):
        return quality + random.normal(0, deviation, len(table))

    return table.assign(
        bpp=table.pop("cost") * 0.1 * 20**steps,
        mos=1 + 4 / (1 + np.exp(-noisy(0.2))),
        std=0.7,
        votes=20,
        predicted_mos=1 + 4 / (1 + np.exp(-noisy(0.2))),
        sharp=35 + 3 * noisy(0.1),
        blunt=np.exp(-noisy(1.2) / 3),
        **{"toy.a": noisy(0.3), "toy.b": noisy(1.0), "toy.c": random.normal(size=len(table))},
    )
