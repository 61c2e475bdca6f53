"""Positions as points in space, in km from the Earth's centre, and the nested cubes that index them.

In three dimensions neither the date line nor a pole is a special case, and a distance needs no trigonometry.
"""

import math

import numpy as np
from numpy.typing import NDArray

from nextstop.numerics.kernels import kernel

Point = tuple[float, float, float]

EARTH_RADIUS_KM = 6371.0088
CUBE_KM = (0.5, 2.0, 8.0, 32.0, 128.0, 512.0, 2048.0)  # the edge of a cube, by level


def point(latitude: float, longitude: float) -> Point:
    north, east = math.radians(latitude), math.radians(longitude)
    ring_km = EARTH_RADIUS_KM * math.cos(north)
    return ring_km * math.cos(east), ring_km * math.sin(east), EARTH_RADIUS_KM * math.sin(north)


def distance_km(a: Point, b: Point) -> float:
    """Return the great-circle distance."""
    return 2 * EARTH_RADIUS_KM * math.asin(min(1.0, math.dist(a, b) / (2 * EARTH_RADIUS_KM)))


def distances_km(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the same for arrays of points."""
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(1.0, np.linalg.norm(a - b, axis=-1) / (2 * EARTH_RADIUS_KM)))


def chord_of(arc_km: float) -> float:
    """Return the straight-line distance between two points `arc_km` apart on the surface."""
    if arc_km >= math.pi * EARTH_RADIUS_KM:
        return math.inf
    return 2 * EARTH_RADIUS_KM * math.sin(arc_km / (2 * EARTH_RADIUS_KM))


def cell_centre(latitude: float, longitude: float, width_km: float) -> tuple[float, float]:
    """Return the centre of the roughly square map cell that holds a position."""
    height = math.degrees(width_km / EARTH_RADIUS_KM)
    north = (math.floor(latitude / height) + 0.5) * height
    width = height / max(math.cos(math.radians(north)), height / 360)
    return north, (math.floor(longitude / width) + 0.5) * width


@kernel
def arc_of(chord_km: float) -> float:
    """Return the distance along the surface between two points that are that far apart in a straight line."""
    return 2 * EARTH_RADIUS_KM * math.asin(min(1.0, chord_km / (2 * EARTH_RADIUS_KM)))


@kernel
def chord_km(a: Point, b: Point) -> float:
    return math.sqrt(squared_km(a, b))


@kernel
def squared_km(a: Point, b: Point) -> float:
    x, y, z = a[0] - b[0], a[1] - b[1], a[2] - b[2]
    return x * x + y * y + z * z


@kernel
def falloff(squared_km: float, width_km: float) -> float:
    """Return 1 at no distance, and a quarter at `width_km`."""
    root = width_km * width_km / (width_km * width_km + squared_km)
    return root * root


@kernel
def cube_id(level: int, x: int, y: int, z: int) -> int:
    return level << 48 | (x & 0xFFFF) << 32 | (y & 0xFFFF) << 16 | z & 0xFFFF


@kernel
def cube_at(level: int, at: Point, shift_km: float) -> tuple[int, int, int]:
    """Return the coordinates of the cube that holds a point, after shifting the point along all three axes."""
    edge_km = CUBE_KM[level]
    return (
        math.floor((at[0] + shift_km) / edge_km),
        math.floor((at[1] + shift_km) / edge_km),
        math.floor((at[2] + shift_km) / edge_km),
    )


@kernel
def cubes_within(at: Point, radius_km: float, found: NDArray[np.int64]) -> int:
    """Write the ids of the cubes that may hold a place within a chord of `radius_km`, and return their number."""
    radius_km = min(radius_km, 2 * EARTH_RADIUS_KM)
    level = 0
    while level + 1 < len(CUBE_KM) and CUBE_KM[level + 1] <= radius_km:
        level += 1
    edge_km, count = CUBE_KM[level], 0
    reach_km = edge_km * 0.8661  # from a cube's centre to its corners
    low, high = cube_at(level, at, -radius_km), cube_at(level, at, radius_km)
    for x in range(low[0], high[0] + 1):
        for y in range(low[1], high[1] + 1):
            for z in range(low[2], high[2] + 1):
                centre = ((x + 0.5) * edge_km, (y + 0.5) * edge_km, (z + 0.5) * edge_km)
                on_surface = abs(chord_km(centre, (0.0, 0.0, 0.0)) - EARTH_RADIUS_KM) <= reach_km
                if on_surface and chord_km(centre, at) <= radius_km + reach_km:
                    found[count] = cube_id(level, x, y, z)
                    count += 1
    return count


MOST_CUBES = 9**3  # a ball spans at most nine cubes along an axis, or else the whole Earth at the top level
