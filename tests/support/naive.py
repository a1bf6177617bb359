"""Slow, obvious twins of the kernels. They import nothing from the product."""

import numpy as np
from scipy import ndimage
from scipy.signal import correlate

SIZES = (9, 15, 21, 27, 39, 51, 75, 99)
OCTAVES = {2: (9, 15, 21, 27), 4: (15, 27, 39, 51), 8: (27, 51, 75, 99)}


def area_matrix(source, target):
    return np.eye(source).repeat(target, 0).reshape(target, source, source).mean(1)


def hessian(grey, size):
    lobe = size // 3
    straight = np.zeros((size, size))
    band = slice(size // 2 - lobe + 1, size // 2 + lobe)
    straight[band] = np.repeat([1, -2, 1], lobe) / (lobe * (2 * lobe - 1))
    signs = np.zeros(size)
    signs[size // 2 - lobe : size // 2] = -1
    signs[size // 2 + 1 : size // 2 + 1 + lobe] = 1
    diagonal = np.outer(signs, signs) / lobe**2
    dxx, dyy, dxy = (correlate(grey.astype(float), kernel, "same") for kernel in (straight, straight.T, diagonal))
    return dxx * dyy - 0.81 * dxy**2


def strongest_points(grey, threshold, box):
    """By box: the strength, x, y and filter size of its strongest maximum, before any interpolation."""
    responses = {size: hessian(grey, size) for size in SIZES}
    around = np.ones((3, 3, 3), bool)
    around[1, 1, 1] = False
    best = {}
    for step, sizes in OCTAVES.items():
        stack = np.array([responses[size][::step, ::step] for size in sizes])
        peaks = (stack > ndimage.maximum_filter(stack, footprint=around)) & (stack > threshold)
        for layer, row, column in zip(*np.nonzero(peaks[1:3]), strict=True):
            x = column * step
            y = row * step
            margin = (sizes[layer + 2] // (2 * step) + 2) * step
            if margin <= x < grey.shape[1] - margin and margin <= y < grey.shape[0] - margin:
                key = y // box, x // box
                found = stack[layer + 1, row, column], x, y, sizes[layer + 1]
                best[key] = max(best.get(key, found), found)
    return [best[key] for key in sorted(best)]


def descriptor(grey, x, y, scale, subregions, window, sigma):
    n = 5 * subregions
    offsets = (np.arange(n + 2) / (n + 1) - 0.5) * window * scale
    xs, ys = (
        np.clip(np.floor(c + 1 + offsets), 0, side).astype(int)
        for c, side in zip((x, y), grey.shape[::-1], strict=True)
    )
    means = np.full((n + 1, n + 1), np.nan)
    for i, j in np.ndindex(means.shape):
        patch = grey[ys[i] : ys[i + 1], xs[j] : xs[j + 1]]
        if patch.size:
            means[i, j] = patch.mean()
    bell = np.exp(-0.5 * ((np.arange(n) - (n - 1) / 2) * window / n / sigma) ** 2)
    dx = np.nan_to_num(np.diff(means[1:] + means[:-1], axis=1)) * np.outer(bell, bell)
    dy = np.nan_to_num(np.diff(means[:, 1:] + means[:, :-1], axis=0)) * np.outer(bell, bell)
    sums = np.stack([dx, dy, abs(dx), abs(dy)], -1).reshape(subregions, 5, subregions, 5, 4).sum((1, 3)).ravel()
    return sums / np.linalg.norm(sums)


def spread(points, scores, size, radius, per_scale, stretch, prior):
    y, x = np.meshgrid(
        (np.arange(24) + 0.5) * size[1] / 24 - 0.5, (np.arange(32) + 0.5) * size[0] / 32 - 0.5, indexing="ij"
    )
    total = np.zeros((scores.shape[1], 24, 32)) + np.transpose(prior)[..., None]
    for (px, py, scale, _), score in zip(points, scores, strict=True):
        reach = radius + per_scale * scale
        weight = (
            np.maximum(1 - ((x - px) / (reach * stretch)) ** 2, 0) * np.maximum(1 - ((y - py) / reach) ** 2, 0)
        ) ** 4
        total += score[:, None, None] * weight
    return total / total.sum(0)


def bilinear(planes, height, width):
    rows, columns = planes.shape[1:]
    at = np.meshgrid(
        (np.arange(height) + 0.5) * rows / height - 0.5, (np.arange(width) + 0.5) * columns / width - 0.5, indexing="ij"
    )
    return np.array([ndimage.map_coordinates(plane.astype(float), at, order=1, mode="nearest") for plane in planes])


def blocks(planes, side):
    *lead, height, width = planes.shape
    return (
        planes.reshape(*lead, height // side, side, width // side, side)
        .swapaxes(-3, -2)
        .reshape(*lead, height // side, width // side, -1)
    )


def cells(picture):
    planes = picture.astype(float)
    grey = planes[0] if len(planes) == 1 else np.tensordot([0.25, 0.5, 0.25], planes, 1)
    half = blocks(grey, 2).mean(-1)
    mean = blocks(grey, 4).mean(-1)
    knee = 0.12 * (mean + 0.1 * grey.mean() + 0.25)
    means = blocks(planes, 4).mean(-1)

    def squeezed(amount, times=1.0):
        return amount / (abs(amount) + times * knee)

    features = [(mean - grey.mean()) / (mean + grey.mean() + 0.25), 2 * mean / (means.max() + 0.25) - 1]
    for plane, side in ((grey, 4), (half, 2)):
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            shifted = ndimage.shift(plane, (-down, -across), order=0, mode="nearest")
            features.append(2 * squeezed(blocks(abs(shifted - plane), side).mean(-1)) - 1)
    features += [
        2 * squeezed(mean - blocks(grey, 4).min(-1), 2) - 1,
        2 * squeezed(blocks(grey, 4).max(-1) - mean, 2) - 1,
    ]
    features += [squeezed(blocks(half, 2) @ signs, 4) for signs in ([-1, 1, -1, 1], [-1, -1, 1, 1], [1, -1, -1, 1])]
    features.append(np.zeros_like(mean) + (2 * np.arange(len(mean))[:, None] + 1) / len(mean) - 1)
    if len(planes) == 3:
        gains = (planes[1].mean() + 0.25) / (planes.mean((1, 2)) + 0.25)
        features += [squeezed(means[c] * gain[c] - means[1], 1.5) for gain in ([1, 1, 1], gains) for c in (0, 2)]
    return np.array(features)


def refine(memberships, guide, edge_contrast):
    guide = np.broadcast_to(guide, (3, *guide.shape[1:]))
    colours = blocks(guide, 2).mean(-1)
    classes, rows, columns = memberships.shape
    refined = np.zeros((classes, 2 * rows, 2 * columns))
    for y, x in np.ndindex(refined.shape[1:]):
        total = 0
        for down, a in zip((-1, 0, 1), (0.1, 0.5, 0.4) if y % 2 else (0.4, 0.5, 0.1), strict=True):
            for across, b in zip((-1, 0, 1), (0.1, 0.5, 0.4) if x % 2 else (0.4, 0.5, 0.1), strict=True):
                row = min(max(y // 2 + down, 0), rows - 1)
                column = min(max(x // 2 + across, 0), columns - 1)
                difference = abs(colours[:, row, column] - guide[:, y, x]).sum() / (guide[:, y, x].sum() + 3)
                weight = a * b / (1 + (difference / edge_contrast) ** 2)
                refined[:, y, x] += weight * memberships[:, row, column]
                total += weight
        refined[:, y, x] /= total
    return refined


def blend(current, past, picture, past_picture, *, keep, jump, change):
    now = picture.astype(float)
    before = past_picture.astype(float)
    changes = ndimage.maximum_filter((abs(now - before) / (np.maximum(now, before) + 16)).max(0), 3, mode="constant")
    sides = zip(current.shape[1:], changes.shape, strict=True)
    under = np.ix_(*(((np.arange(cells) + 0.5) * pixels / cells).astype(int) for cells, pixels in sides))
    unrest = np.maximum(changes[under] / change, abs(current - past).max(0) / jump)
    return current + keep * np.clip(2 - 2 * unrest, 0, 1) * (past - current)


def exposure(picture):
    grey = picture[len(picture) // 2].astype(float)
    height = len(grey)
    darkest, brightest = np.quantile(grey[1:-1], (0.02, 0.98), method="inverted_cdf")
    near = abs(grey - (np.roll(grey, 1, 0) + np.roll(grey, -1, 0)) / 2)
    far = abs(grey - (np.roll(grey, -(height // 3), 0) + np.roll(grey, -(2 * height // 3), 0)) / 2)
    return darkest, brightest, near[1:-1].mean(), far[1:-1].mean()


def coupled(pairwise):
    """Wu, Lin and Weng's second method, by its Lagrange system. `pairwise[i, j]` is the chance of i over j."""
    k = len(pairwise)
    system = np.ones((k + 1, k + 1))
    system[k, k] = 0
    for i, j in np.ndindex(k, k):
        system[i, j] = (
            sum(pairwise[s, i] ** 2 for s in range(k) if s != i) if i == j else -pairwise[j, i] * pairwise[i, j]
        )
    return np.linalg.solve(system, np.eye(k + 1)[k])[:k]


def cell_looks(picture):
    """The mean, the darkest 2x2 block and the blocks' mean vertical second difference, of each 8x8 cell."""
    blocks = picture.reshape(len(picture) // 2, 2, -1, 2).mean((1, 3))
    bends = np.abs(ndimage.correlate1d(blocks, [1, -2, 1], 0, mode="mirror"))
    shape = len(blocks) // 4, 4, -1, 4
    return np.array(
        [blocks.reshape(shape).mean((1, 3)), blocks.reshape(shape).min((1, 3)), bends.reshape(shape).mean((1, 3))]
    )
