import pytest

from nextstop import read_checkins
from nextstop.checkins.synthetic import synthetic_city


@pytest.fixture(scope="module")
def table():
    return synthetic_city(users=40, places=150, days=28)


def test_the_seed_decides_the_city(table):
    assert table.equals(synthetic_city(users=40, places=150, days=28))
    assert not table.equals(synthetic_city(users=40, places=150, days=28, seed=1))


def test_every_row_is_a_valid_check_in(table):
    assert len(read_checkins(table)) == len(table)


def test_each_person_has_one_home_that_nobody_else_visits(table):
    homes = table[table["category"] == "Home"][["user_id", "poi_id"]].drop_duplicates()
    assert homes["user_id"].is_unique
    assert homes["poi_id"].is_unique


def test_people_commute_on_weekday_mornings_and_go_out_at_night(table):
    offices, bars = (table[table["category"] == category] for category in ("Office", "Bar"))
    assert offices["timestamp"].dt.day_of_week.max() == 4
    assert offices["timestamp"].dt.hour.between(6, 11).all()
    assert offices.groupby("user_id")["poi_id"].nunique().max() == 1
    assert not bars["timestamp"].dt.hour.between(4, 18).any()
    assert bars.groupby("user_id")["poi_id"].nunique().max() > 1
