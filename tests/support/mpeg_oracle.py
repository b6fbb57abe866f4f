"""MPEG's errors by brute force, a point at a time. Clouds must be small."""

from types import SimpleNamespace

import numpy as np


def prepared(cloud, duplicates):
    """Points by (x, y, z, R, G, B, normal, reflectance), with their duplicates dealt with."""
    table = np.column_stack([cloud.xyz, cloud.rgb, cloud.normals, cloud.reflectance])
    table = table[np.lexsort(table.T[::-1])]
    weights = np.ones(len(table))
    if duplicates != "keep":
        firsts = np.unique(table[:, :3], axis=0, return_index=True)[1]
        groups, table = np.split(table, firsts[1:]), table[firsts]
        if duplicates == "merge":
            weights = np.array([len(group) for group in groups])
            table[:, [3, 4, 5, 9]] = [g[:, [3, 4, 5, 9]].sum(0) // len(g) for g in groups]
    xyz, rgb, normals, reflectance = np.split(table, [3, 6, 9], axis=1)
    return SimpleNamespace(
        xyz=xyz, rgb=rgb, normals=normals, reflectance=reflectance[:, 0], weights=weights
    )


def tie_set(point, cloud, tolerance, average_normals):
    """The tied points, those of them at exactly the least distance, and that distance²."""
    squared = np.square(cloud.xyz - point).sum(axis=1)
    order = np.argsort(squared, kind="stable")
    squared, listed = squared[order], 10
    while average_normals and listed < min(30, len(order)) and squared[listed - 1] == squared[0]:
        listed += 5
    gaps = np.diff(squared[:listed])
    count = 1 + np.cumprod((gaps < tolerance) | (gaps == 0)).sum()
    return order[:count], order[:count][squared[:count] == squared[0]], squared[0]


def tied_colour(own, colours, weights, rule):
    gaps = np.square(colours - own).sum(axis=1)
    return {
        "first": colours[0],
        "mean": np.floor(colours.mean(axis=0) + 0.5),
        "weighted": np.floor(np.average(colours, axis=0, weights=weights) + 0.5),
        "closest": colours[gaps.argmin()],
        "furthest": colours[gaps.argmax()],
    }[rule]


def channels(rgb):
    r, g, b = rgb
    between = b + (r - b) // 2
    return {
        "red": r,
        "green": g,
        "blue": b,
        "y": float(np.float32((0.2126 * r + 0.7152 * g + 0.0722 * b) / 255)),
        "cb": float(np.float32((-0.1146 * r - 0.3854 * g + 0.5 * b) / 255 + 0.5)),
        "cr": float(np.float32((0.5 * r - 0.4542 * g - 0.0458 * b) / 255 + 0.5)),
        "ycgco_y": between + (g - between) // 2,
        "ycgco_co": r - b + 256,
        "ycgco_cg": g - between + 256,
    }


def errors(
    reference, distorted, duplicates="merge", rule="mean", average_normals=True, tolerance=1e-8
):
    """Means and maxima by name, such as `d2_mse_ab`. Both clouds need every column."""
    a, b = prepared(reference, duplicates), prepared(distorted, duplicates)
    forward = [tie_set(point, b, tolerance, average_normals) for point in a.xyz]
    backward = [tie_set(point, a, tolerance, average_normals) for point in b.xyz]
    used = slice(None if average_normals else 1)
    gifts = [[] for _ in b.xyz]
    for normal, (_, exact, _) in zip(a.normals, forward, strict=True):
        for recipient in exact[used]:
            gifts[recipient].append(normal)
    b.normals = np.array(
        [
            np.mean(given or a.normals[exact[used]], axis=0)
            for given, (_, exact, _) in zip(gifts, backward, strict=True)
        ]
    )
    results = {}
    for suffix, own, other, sets in (("ab", a, b, forward), ("ba", b, a, backward)):
        rows = []
        for row, (tied, _, squared) in enumerate(sets):
            along = ((own.xyz[row] - other.xyz[tied]) * other.normals[tied]).sum(axis=1)
            theirs = channels(tied_colour(own.rgb[row], other.rgb[tied], other.weights[tied], rule))
            rows.append(
                {name: (v - theirs[name]) ** 2 for name, v in channels(own.rgb[row]).items()}
                | {"d1": squared, "d2": np.mean(along[used] ** 2)}
                | {"reflectance": (own.reflectance[row] - other.reflectance[tied[0]]) ** 2}
            )
        for name in rows[0]:
            results[f"{name}_mse_{suffix}"] = np.mean([row[name] for row in rows])
            results[f"{name}_hausdorff_{suffix}"] = max(row[name] for row in rows)
    return results
