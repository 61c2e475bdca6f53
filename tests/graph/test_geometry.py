import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nextstop.graph import geometry


def test_a_degree_is_111_km_along_the_equator_and_across_the_date_line():
    assert geometry.distance_km(geometry.point(0, 179.5), geometry.point(0, -179.5)) == pytest.approx(111.195, abs=1e-3)


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(-4, 2.3), st.floats(0, math.tau))
def test_a_search_covers_the_cube_of_every_point_in_reach(latitude, longitude, log_degrees, bearing):
    here = geometry.point(latitude, longitude)
    there = geometry.point(
        latitude + 10**log_degrees * math.cos(bearing), longitude + 10**log_degrees * math.sin(bearing)
    )
    cubes = np.empty(geometry.MOST_CUBES, np.int64)
    count = geometry.cubes_within(here, math.dist(here, there) * 1.000001, cubes)
    level = int(cubes[0]) >> 48
    assert count <= geometry.MOST_CUBES
    assert geometry.cube_id(level, *geometry.cube_at(level, there, 0.0)) in cubes[:count]


@given(st.floats(-85, 85), st.floats(-179, 179))
def test_a_position_is_within_half_a_diagonal_of_its_cells_centre(latitude, longitude):
    centre = geometry.point(*geometry.cell_centre(latitude, longitude, 1.0))
    assert geometry.distance_km(centre, geometry.point(latitude, longitude)) < 0.71
