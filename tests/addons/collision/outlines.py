"""Brute-force geometry. A shape is the corners of a convex polygon, as complex numbers, and a radius."""

import numpy as np


def shape_of(world, entity):
    collider, place = world.get(entity, "collider"), world.transforms([entity])
    (a, b), (c, d) = place.matrix[0]
    centre, radius = complex(place.x[0], place.y[0]), collider.radius
    if collider.shape == "circle":
        return np.array([centre]), radius
    if collider.shape == "box":
        return centre + rectangle(
            -collider.width / 2, -collider.height / 2, collider.width / 2, collider.height / 2
        ), 0
    if collider.shape == "polygon":
        corners, radius = np.array([complex(*point) for point in collider.points]), 0
    else:
        corners = np.array([1j, -1j]) * max(collider.height / 2 - radius, 0)
        if np.isclose(np.hypot(a, c), np.hypot(b, d)) and np.isclose(a * b, -c * d):
            radius *= np.hypot(a, c)
        else:
            end = corners[0] + radius * np.exp(1j * np.linspace(0, np.pi, 33))
            corners, radius = np.concatenate([end, -end]), 0
    return centre + corners.real * complex(a, c) + corners.imag * complex(b, d), radius


def rectangle(left, top, right, bottom):
    return np.array([complex(left, top), complex(right, top), complex(right, bottom), complex(left, bottom)])


def _to_sides(points, corners):
    """From each side of a polygon to each point: the distance, and which side of it the point is on."""
    sides, offsets = np.roll(corners, -1) - corners, points[:, None] - corners
    along = ((offsets * sides.conj()).real / np.maximum(abs(sides) ** 2, 1e-300)).clip(0, 1)
    return abs(offsets - along * sides), (offsets * sides.conj()).imag


def gap(first, second):
    """The distance between two shapes. It is negative, by no particular amount, if they overlap."""
    (a, a_radius), (b, b_radius) = first, second
    (from_b, beside_b), (from_a, beside_a) = _to_sides(a, b), _to_sides(b, a)
    inside = any(((each > 1e-9).all(1) | (each < -1e-9).all(1)).any() for each in (beside_a, beside_b))
    cuts_b, cuts_a = (each * np.roll(each, -1, 0) < -1e-12 for each in (beside_b, beside_a))
    distance = min(from_a.min(), from_b.min())
    return (-distance if inside or (cuts_b & cuts_a.T).any() else distance) - a_radius - b_radius


def gap_round(first, second, shifts):
    """`gap`, to the nearest of some copies. Those that are plainly farther are passed over."""
    (a, _), (b, b_radius) = first, second
    apart = abs(b.mean() + shifts - a.mean())
    reach = abs(a - a.mean()).max() + abs(b - b.mean()).max()
    return min(gap(first, (b + shift, b_radius)) for shift in shifts[apart <= apart.min() + reach])
