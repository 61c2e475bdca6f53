"""The web page, in a real browser and against the real application."""

import math
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, urlsplit

import pytest
from playwright.sync_api import expect

from browsing import centres, check_in_button, checkins_of, choose, listed, poi_ids, spots, time_field
from service import row, service

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script>'


def test_the_first_screen_lists_the_answer_of_the_api_for_an_hour_after_the_last_checkin(page, client):
    user_id = client.get("/v1/users").json()["users"][0]
    checkins = checkins_of(client, user_id)
    at = datetime.fromisoformat(checkins[0]["timestamp"]).replace(second=0) + timedelta(hours=1)
    answer = client.get("/v1/recommendations", params={"user_id": user_id, "at": at.isoformat()}).json()
    places = answer["recommendations"]

    assert time_field(page).input_value() == at.strftime("%Y-%m-%dT%H:%M")
    assert listed(page) == poi_ids(page.locator(".marker")) == [each["poi_id"] for each in places]
    assert page.locator(".marker b").all_text_contents() == [str(rank) for rank in range(1, 11)]
    assert page.locator(".name").all_text_contents() == [each["name"] for each in places]
    assert page.locator(".reasons li").all_text_contents() == [reason for each in places for reason in each["reasons"]]
    scores = [float(text.strip("<%")) / 100 for text in page.locator(".score").all_text_contents()]
    assert scores == pytest.approx([each["score"] for each in places], abs=0.0051)
    assert page.locator("#path span").all_text_contents() == [each["name"] for each in checkins[:6]]
    expect(page.locator("#model-version")).to_have_text(answer["model_version"])


def test_markers_lie_at_their_distances_by_the_scale_bar_and_lead_to_their_rows(page, client):
    query = {"user_id": page.locator("#user").input_value(), "at": time_field(page).input_value()}
    places = client.get("/v1/recommendations", params=query).json()["recommendations"]
    page.get_by_role("button", name="Zoom in").click()
    page.get_by_role("button", name="Zoom out").click()
    length, unit = (scale := page.locator(".leaflet-control-scale-line")).inner_text().split()
    km_per_pixel = float(length) / {"km": 1, "m": 1000}[unit] / scale.bounding_box()["width"]
    (user,) = centres(page, "path.origin")

    measured_km = [math.dist(user, spot) * km_per_pixel for spot in spots(page)]
    assert measured_km == pytest.approx([each["distance_km"] for each in places], rel=0.02, abs=2 * km_per_pixel)

    page.get_by_role("button", name="Fit the map").click()
    page.locator(".marker").nth(8).click()
    expect(page.locator(".name").nth(8)).to_be_focused()
    page.locator("#recommendations > li").nth(7).hover()
    assert poi_ids(page.locator(".marker.active")) == [places[7]["poi_id"]]


def test_each_filter_and_a_click_on_the_map_reach_the_api(page, client):
    page.get_by_role("combobox", name="User").fill("user-1")
    expect(page.locator("#users option")).to_have_count(11)  # user-1, and user-10 to user-19
    before, query = choose(page, "user-1"), {"at": time_field(page).input_value()}
    page.get_by_role("button", name="More filters").click()
    for act, added in [
        (lambda: page.get_by_label("Places", exact=True).select_option("20"), {"k": 20}),
        (lambda: time_field(page).fill("2025-01-31T21:00"), {"at": "2025-01-31T21:00+01:00"}),
        (lambda: page.get_by_label("New places only").check(), {"new_only": True}),
        (lambda: page.get_by_label("Category").fill("Restaurant; Bar"), {"category": ["Restaurant", "Bar"]}),
        (lambda: page.get_by_label("Leave out categories").fill("Bar"), {"exclude_category": "Bar"}),
        (lambda: page.get_by_label("Radius").fill("2,5"), {"radius_km": 2.5}),
    ]:
        act()
        query |= added
        earlier, before = before, listed(page)
        assert earlier != before == client.recommended("user-1", **query)

    page.locator("#map").click(position={"x": 30, "y": 200})
    expect(near := page.get_by_label("Near")).not_to_be_empty()
    assert listed(page) == client.recommended("user-1", near=near.input_value(), **query)
    with page.expect_request(re.compile(r"near_km=0\.1.*open_only=true")):
        page.get_by_label("Expected distance").fill("0.1")
        page.get_by_label("Open at that time").check()
    page.get_by_role("button", name="Clear the position").click()
    assert listed(page) == before
    page.get_by_label("Rank only").fill(";".join(before[:2]))
    page.get_by_label("Leave out places").fill(before[0])
    assert listed(page) == before[1:2]


def test_a_checkin_is_recorded_once_and_changes_the_list_the_time_and_the_live_figures(page, client):
    if not (start := client.settled())["live_accuracy"]["scored"]:
        expect(page.locator("#accuracy")).to_have_text("No live check-in scored yet")
    choose(page, "user-2")
    time_field(page).fill("2025-02-03T08:00")
    before = listed(page)

    check_in_button(page).dblclick(delay=100)

    expect(time_field(page)).to_have_value("2025-02-03T09:00")
    assert before != listed(page) == client.recommended("user-2", at="2025-02-03T09:00")
    latest = checkins_of(client, "user-2")[0]
    assert (latest["poi_id"], latest["timestamp"]) == (before[0], "2025-02-03T08:00:00+01:00")
    expect(page.locator("#receipt")).to_contain_text(f"Recorded: user-2 at {latest['name']}")
    expect(page.locator("#live-checkins")).to_have_text(str(start["live_checkins"] + 1))
    expect(page.locator("#accuracy")).to_contain_text(f"of {start['live_accuracy']['scored'] + 1} scored")


def test_the_time_moves_on_no_further_than_now_and_a_refusal_is_shown(page, client):
    recently = datetime.now(UTC) - timedelta(minutes=20)
    client.check_in({"user_id": "user-3", "poi_id": "place-0", "timestamp": recently.isoformat()})
    choose(page, "user-3")
    now = page.get_by_role("button", name="Now", exact=True)
    expect(now).to_have_attribute("aria-pressed", "true")

    time_field(page).fill("2999-01-01T12:00")
    listed(page)
    with page.expect_response("**/v1/checkins") as refused:
        check_in_button(page).click()
    expect(page.get_by_role("alert")).to_contain_text(refused.value.json()["rows"][0]["detail"])

    time_field(page).fill(checkins_of(client, "user-3")[0]["timestamp"][:16])
    listed(page)
    check_in_button(page, 1).click()
    expect(now).to_have_attribute("aria-pressed", "true")

    poi_id = listed(page)[2]
    expect(check_in_button(page, 2)).to_be_enabled()
    check_in_button(page, 2).press("Enter")
    expect(page.locator("#receipt")).to_contain_text("just now")
    latest = checkins_of(client, "user-3")[0]
    assert latest["poi_id"] == poi_id
    assert abs(datetime.fromisoformat(latest["timestamp"]) - datetime.now(UTC)) < timedelta(minutes=1)


def test_an_unknown_user_gets_popular_places_and_an_error_empties_the_list(page, client):
    choose(page, "stranger")
    time_field(page).fill("2025-01-27T12:30")
    assert listed(page) == client.recommended("stranger", at="2025-01-27T12:30") != []
    expect(page.locator("#summary")).to_contain_text("unknown user")

    page.get_by_label("Radius").fill("5")
    assert listed(page) == []
    expect(page.get_by_role("alert")).to_contain_text("the radius has no centre")

    page.locator("#map").press("Enter")
    assert listed(page) != []
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_slow_answer_does_not_replace_a_newer_one(page):
    held = []
    page.get_by_role("button", name="More filters").click()
    page.route(re.compile(r"recommendations.*k=3"), lambda route: held.append(route))
    with page.expect_request(re.compile("k=3")):
        page.locator("#k").select_option("3")
    page.locator("#k").select_option("5")
    newer = listed(page)

    with page.expect_request_finished(lambda request: "k=3" in request.url):
        held[0].continue_()
    page.wait_for_timeout(100)

    assert listed(page) == newer
    assert len(newer) == 5


@pytest.mark.parametrize("user_id", [f"z/../?#%20{MARKUP}", ".."], ids=["markup", "dots"])
def test_ids_names_and_categories_stay_text(page, client, user_id):
    place = {"poi_id": f"p{MARKUP}", "name": f"n{MARKUP}", "category": f"c{MARKUP}", "latitude": 45.1, "longitude": 9.4}
    client.check_in({"user_id": user_id, "timestamp": "2025-01-27T09:00", **place})
    page.get_by_label("Category").fill(place["category"])
    listed(page)

    assert choose(page, user_id) == [place["poi_id"]]
    check_in_button(page).click()

    expect(page.locator("#receipt")).to_contain_text(f"{user_id} at {place['name']}")
    expect(page.locator("#results-title")).to_contain_text(user_id)
    expect(page.locator(".facts")).to_contain_text(place["category"])
    assert page.locator(".name, #path span").all_text_contents() == [place["name"]] * 3
    page.locator("path.stop").first.dispatch_event("mouseover")
    expect(page.locator(".leaflet-tooltip")).to_contain_text(place["name"])
    assert page.locator("main img, main script").count() == 0
    assert page.evaluate("window.ran") is None
    client.delete(f"/v1/users/{quote(user_id, safe='')}%20").raise_for_status()


def test_a_path_across_the_date_line_is_drawn_the_short_way(page, client):
    for hour, (poi_id, longitude) in enumerate([("west", 179.99), ("east", -179.99)]):
        place = {"poi_id": poi_id, "latitude": -16.8, "longitude": longitude, "private": True}
        client.check_in({"user_id": "voyager", "timestamp": f"2025-01-27T0{hour}:00Z", **place})
    page.get_by_label("Radius").fill("10")

    west, east = (dict(zip(choose(page, "voyager"), spots(page), strict=True))[each] for each in ("west", "east"))

    assert 0 < west[0] < west[0] + 400 < east[0] < page.locator("#map").bounding_box()["width"]
    assert page.locator(".leg").count() == 1
    page.locator("#map").click(position={"x": (west[0] + 3 * east[0]) / 4, "y": east[1]})
    expect(page.get_by_label("Near")).not_to_be_empty()
    near = [float(each) for each in page.get_by_label("Near").input_value().split(",")]
    assert near == pytest.approx([-16.8, -179.995], abs=1e-4)


def test_nothing_leaves_the_origin_until_tiles_are_asked_for_and_a_reload_forgets_that(page, client):
    page.get_by_role("button", name="Zoom out").click()
    choose(page, "user-4")
    assert page.outside == []

    with page.expect_response(re.compile("openstreetmap")):
        page.get_by_label("tells a third party where users are").check()
    expect(page.get_by_role("link", name="OpenStreetMap")).to_be_visible()
    tiles = page.locator("#map img").evaluate_all("all => all.map(each => each.src)")
    last, level = checkins_of(client, "user-4")[0], int(tiles[0].split("/")[3])
    x = (last["longitude"] + 180) / 360
    y = (1 - math.log(math.tan(math.radians(45 + last["latitude"] / 2))) / math.pi) / 2
    assert f"https://tile.openstreetmap.org/{level}/{int(x * 2**level)}/{int(y * 2**level)}.png" in tiles
    assert {urlsplit(each.url).hostname for each in page.outside} == {"tile.openstreetmap.org"}

    page.reload()
    listed(page)
    expect(page.get_by_label("third party")).not_to_be_checked()
    assert page.locator("#map img").count() == 0


def test_the_key_is_asked_for_and_kept_in_memory_only(blank, saved_run, tmp_path):
    page, key = blank, blank.get_by_label("API key")
    with service(saved_run, tmp_path, key="open sesame", learn=False) as locked:
        page.goto(str(locked.base_url))
        key.fill("wrong ключ")
        key.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("The server refused that key.")
        key.fill("open sesame")
        key.press("Enter")
        assert len(listed(page)) == 10
        expect(page.locator("#accuracy")).to_have_text("No live check-in scored yet")

        page.locator("#map").press("Enter")
        listed(page)
        assert "sesame" not in page.url
        assert page.evaluate("[localStorage.length, sessionStorage.length, document.cookie]") == [0, 0, ""]
        page.reload()
        expect(key).to_be_visible()
        expect(key).to_be_empty()


def test_a_phone_needs_no_sideways_scrolling_even_for_long_names(page, client):
    place = {"poi_id": "long", "name": "W" * 300, "category": "M" * 300, "latitude": 45.1, "longitude": 9.4}
    client.check_in({"user_id": "w" * 200, "timestamp": "2025-01-27T09:00", **place})
    page.set_viewport_size({"width": 390, "height": 844})
    page.get_by_label("Category").fill(place["category"])

    assert choose(page, "w" * 200) == ["long"]
    check_in_button(page).click()

    expect(page.locator("#receipt")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_live_accuracy_is_charted_beside_most_visited(page, client):
    client.check_in(*(row(f"user-{n % 20}", f"place-{n % 3}", 10_000 + n) for n in range(400)))
    status = client.settled()
    expect(page.locator("#curve")).to_contain_text(f"{status['live_accuracy']['scored']} check-ins scored")
    shown = float(page.locator("#curve-most-visited").inner_text().rstrip("%"))
    assert shown == pytest.approx(100 * status["most_visited_accuracy"]["acc@1"], abs=0.5)
    for method in "served", "most_visited":
        assert page.locator(f"#curve .{method}").get_attribute("d").count("H") == len(status["accuracy_curve"]) > 2


def test_the_api_docs_render_without_the_network(page):
    page.get_by_role("link", name="API").click()
    expect(page.get_by_text("/v1/recommendations").first).to_be_visible(timeout=15_000)
    assert page.outside == []
