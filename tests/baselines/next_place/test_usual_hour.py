from builders import checkin
from nextstop.baselines.next_place.usual_hour import UsualAtThisHour


def test_the_hour_decides_across_midnight_and_the_later_of_two_equal_habits_wins():
    baseline = UsualAtThisHour()
    for day in range(6):
        for hour, place in (8, "old cafe" if day < 3 else "new cafe"), (12, "canteen"), (23.5, "bar"):
            baseline.learn(checkin("u", place, 24 * day + hour))
    firsts = [next(baseline.rank("u", checkin("u", "any", 24 * 9 + hour).time_s)) for hour in (8, 12.5, 0.2)]
    assert firsts == ["new cafe", "canteen", "bar"]
