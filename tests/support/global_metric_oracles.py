"""Slow, direct versions of BitDance's geometry, PCM_RR and GraphSIM, for small clouds."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist


def canonical(cloud):
    """The order of rows in which the lowest index is our rule for ties."""
    return np.lexsort(np.column_stack([cloud.xyz, cloud.rgb]).T[::-1])


def nearest(xyz, k, spare=40):
    """Each point's k nearest, by distance and then index. Ties must end within `spare` more."""
    found = np.sort(KDTree(xyz).query(xyz, min(k + spare, len(xyz)))[1], axis=1)
    squared = np.square(xyz[found] - xyz[:, None]).sum(axis=2)
    order = squared.argsort(axis=1, kind="stable")[:, :k]
    return np.take_along_axis(found, order, 1), np.take_along_axis(squared, order, 1)


def least_variance(points):
    return np.linalg.eigh(np.cov(points.T))[1][:, 0]


def geometry_labels(xyz):
    """BitDance's cell size, and each point's geometry label."""
    index, squared = nearest(xyz, 16)
    cell = 6 * np.sqrt(squared[:, 1:9]).mean()
    near = [row[inside] for row, inside in zip(index, squared <= cell**2, strict=True)]
    normals = np.array([least_variance(xyz[row]) if len(row) > 2 else (0, 0, 1) for row in near])
    normals[normals[:, 2] < 0] *= -1
    gaps = np.linalg.norm(normals[index[:, 1:7]] - normals[:, None], axis=2)
    edges = [0.05, 0.1, 0.175, *np.arange(0.275, 1.7, 0.125), 1.8, 2]
    classes = [((edges[i] <= gaps) & (gaps < edges[i + 1])).any(axis=1) for i in range(16)]
    return cell, 2 ** np.arange(16) @ classes


def _rounded_histogram(values, n):
    rough = np.ptp(values) / n
    digit = 10 ** np.floor(np.log10(rough))
    step = digit * np.floor(rough / digit)
    start = step * np.floor(values.min() / step)
    digit = 10 ** np.floor(np.log10((values.max() - start) / (n * (n - 1))))
    width = digit * np.ceil((values.max() - start) / (n * digit))
    return np.histogram(values, start + width * np.arange(n + 1))[0]


def _of_histogram(counts):
    shares = counts / counts.sum()
    return -(shares * np.log2(shares + 1e-6)).sum(), (shares**2).sum(), np.count_nonzero(shares)


def _of_values(values):
    distinct, counts = np.unique(values, return_counts=True)
    return values.mean(), values.std(ddof=1), np.median(values), distinct[counts.argmax()]


def pcm_rr_features(xyz, rgb, normals=None):
    ends = np.floor(xyz.max(axis=0) + 0.5)
    geometry = [
        np.array([*_of_values(t), *_of_histogram(_rounded_histogram(t, int(ends.max()) + 1))]) / end
        for t, end in zip((xyz - xyz.min(axis=0)).T, ends, strict=True)
    ]
    y = np.floor(0.2126 * rgb[:, 0] + 0.7152 * rgb[:, 1] + 0.0722 * rgb[:, 2] + 0.5).astype(int)
    index, _ = nearest(xyz, 10)
    if normals is None:
        normals = np.array([least_variance(xyz[row]) for row in index[:, :9]])
    around = normals.astype(float)[index]
    s = 1 - np.arccos(np.abs((around[:, :1] * around[:, 1:]).sum(axis=2)).clip(0, 1)) * 2 / np.pi
    u = s.mean(axis=1)
    return np.array(
        [
            *np.max(geometry, axis=0),
            *_of_values(y / 255),
            *np.divide(_of_histogram(np.bincount(y)), [1, 1, 256]),
            s.mean(),
            s.std(axis=0, ddof=1).mean(),
            u.std(ddof=1),
            np.median(s, axis=0).mean(),
            *np.divide(_of_histogram(_rounded_histogram(u, 300)), [1, 1, 300]),
        ]
    )


def probe_reach(ordered):
    probes = ordered[np.floor((len(ordered) - 1) * np.arange(100) / 99 + 0.5).astype(int)]
    return np.sort(cdist(probes, ordered), axis=1)[:, min(50, len(ordered)) - 1].max()


def saliency(xyz):
    index, squared = nearest(xyz, 50, spare=80)
    weights = np.exp(-4 * squared[:, 1:] / probe_reach(xyz[np.lexsort(xyz.T[[1, 0, 2]])]) ** 2)
    totals, smooth = weights.sum(axis=1, keepdims=True), xyz
    for _ in range(4):
        summed = (weights[..., None] * smooth[index[:, 1:]]).sum(axis=1)
        smooth = np.where(totals > 1e-6, summed / totals.clip(1e-6), smooth)
    return np.square(xyz - smooth).sum(axis=1)


def _graph(keypoint, cloud, radius):
    rows = np.column_stack([cloud.xyz, cloud.rgb])
    gaps = cdist(keypoint[None, :3], cloud.xyz)[0]
    ball = np.unique([keypoint, *rows[(gaps > 0) & (gaps <= radius)]], axis=0)
    gaps, reach = cdist(keypoint[None, :3], ball[:, :3])[0], probe_reach(ball[:, :3])
    near = (gaps > 0) & (gaps <= reach)
    channels = [[0.06, 0.30, 0.34], [0.63, 0.04, -0.60], [0.27, -0.35, 0.17]]
    differences = (keypoint - ball[near])[:, 3:] @ channels
    return ball[near, :3], np.exp(-((gaps[near, None] / reach) ** 2)) * differences


def keypoint_score(keypoint, reference, distorted, radius):
    graphs = [_graph(keypoint, cloud, radius) for cloud in (reference, distorted)]
    (few, a), (many, b) = sorted(graphs, key=lambda graph: len(graph[0]))
    if len(few) < 2:
        return 0.0
    paired, quality = b[cdist(few, many).argmin(axis=1)], 1
    for x, y in ((a.sum(0) / 255, b.sum(0) / 255), (a.mean(0) / 255, b.mean(0) / 255)):
        quality = quality * (2 * x * y + 0.001) / (x**2 + y**2 + 0.001)
    covariance = np.diag(np.cov(a.T, paired.T)[:3, 3:])
    quality = quality * (covariance + 0.001) / (a.std(0, ddof=1) * paired.std(0, ddof=1) + 0.001)
    return np.abs(quality) @ [6, 1, 1] / 8
