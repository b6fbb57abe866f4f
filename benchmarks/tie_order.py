"""How far the order of tied neighbours moves the MOS that `frsvr-basics` predicts.

    python -m benchmarks.tie_order REFERENCE DISTORTED...

Ties go to the lowest (x, y, z). Swapping and mirroring the axes of both clouds changes that order,
and leaves every distance as it is.
"""

import itertools
import sys

import numpy as np

import pcqa_dist

# Each order of the axes, with two of them also mirrored.
ORDERS = [(axes, 1) for axes in itertools.permutations(range(3))] + [
    ((0, 1, 2), -1),
    ((2, 1, 0), -1),
]


def main(*files: str) -> None:
    clouds = [pcqa_dist.read_cloud(file) for file in files]
    results = []
    for axes, sign in ORDERS:
        reference, *distorted = (pcqa_dist.Cloud(sign * c.xyz[:, axes], c.rgb) for c in clouds)
        results.append(pcqa_dist.score(reference, distorted, model="frsvr-basics"))
    names = ["predicted_mos", *(f"frsvr.s{number}" for number in range(1, 5))]
    values = np.array([[result[name] for name in names] for result in results])
    shifts = np.abs(values - values[0]).max(axis=0)
    print("distorted", "mos", *(f"largest shift of {name}" for name in names), sep=",")
    for file, mos, own in zip(files[1:], values[0, 0], shifts.T, strict=True):
        print(file, f"{mos:.3f}", *(f"{shift:.4f}" for shift in own), sep=",")


if __name__ == "__main__":
    main(*sys.argv[1:])
