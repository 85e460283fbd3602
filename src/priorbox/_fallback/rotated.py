"""Rotated boxes, as rows of cx, cy, w, h and radians in float64."""

import numpy as np

from .._table import Doubles, Floats

LEAST_DISTANCE = 1e-7  # The floor under ProbIoU's distance, and under its root.
TOUCHING = 1e-12  # Of the smaller area: what rounding leaves of boxes that only touch.


def turned(corners: Floats, angles: Floats | float) -> Doubles:
    """From the corners before the turn."""
    first, second = np.hsplit(corners.astype(np.float64), 2)
    return np.column_stack([(first + second) / 2, second - first, np.broadcast_to(angles, len(corners))])


def hulls(boxes: Doubles) -> Doubles:
    cosine, sine, halves = abs(np.cos(boxes[:, 4:])), abs(np.sin(boxes[:, 4:])), abs(boxes[:, 2:4]) / 2
    halves = halves * cosine + halves[:, ::-1] * sine
    return np.hstack([boxes[:, :2] - halves, boxes[:, :2] + halves])


def turned_areas(boxes: Doubles) -> Doubles:
    return np.asarray(abs(boxes[..., 2] * boxes[..., 3]))


def shared_areas(box: Doubles, others: Doubles) -> Doubles:
    """By Green's theorem in the frame of `box`: the integral of x dy along the others' edges, clamped to it."""
    centres = ((others[:, :2] - box[:2]) @ [1, 1j] * np.exp(-1j * box[4]))[:, None]
    corners = abs(others[:, 2:3]) / 2 * [1, -1, -1, 1] + abs(others[:, 3:4]) / 2 * [1j, 1j, -1j, -1j]
    starts = centres + corners * np.exp(1j * (others[:, 4:] - box[4]))
    ends, (half_width, half_height) = np.roll(starts, -1, axis=1), abs(box[2:4]) / 2
    low, high = (points.imag.clip(-half_height, half_height) for points in (starts, ends))
    slopes = (ends - starts).real / (ends - starts).imag
    x1, x2 = np.sort([starts.real + slopes * (y - starts.imag) for y in (low, high)], axis=0)
    a, b = x1.clip(-half_width, half_width), x2.clip(-half_width, half_width)
    means = np.where(a == b, a, ((a - x1) * a + (b - a) * (a + b) / 2 + (x2 - b) * b) / (x2 - x1))
    shared = np.where(low == high, 0, (high - low) * means).sum(axis=1)
    least = TOUCHING * np.minimum(turned_areas(box), turned_areas(others))
    return np.where((shared > least) & (least > 0), shared, 0)


def _covariance(boxes: Doubles) -> Doubles:
    """Of points spread evenly over each box: xx, yy and xy."""
    along, across, cosine, sine = boxes[:, 2] ** 2 / 12, boxes[:, 3] ** 2 / 12, np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    return np.array(
        [along * cosine**2 + across * sine**2, along * sine**2 + across * cosine**2, (along - across) * cosine * sine]
    )


def probiou(box: Doubles, others: Doubles) -> Doubles:
    """One less the Hellinger distance of Gaussians with the boxes' means and covariances."""
    (xx, yy, xy), (dx, dy) = (_covariance(box[None]) + _covariance(others)) / 2, (others[:, :2] - box[:2]).T
    determinant = xx * yy - xy**2
    distance = (yy * dx**2 + xx * dy**2 - 2 * xy * dx * dy) / (8 * determinant)
    distance += np.log(144 * determinant / (turned_areas(box) * turned_areas(others))) / 2
    return np.asarray(1 - np.sqrt(1 - np.exp(-np.maximum(distance, LEAST_DISTANCE)) + LEAST_DISTANCE))
