"""Doing things on the web page."""

from urllib.parse import quote


def poi_ids(locator):
    return locator.evaluate_all("all => all.map(each => each.dataset.poiId)")


def listed(page):
    """The places in the list, once it answers what the form says."""
    page.locator("#recommendations[aria-busy=false]").wait_for(state="attached")
    return poi_ids(page.locator("#recommendations > li"))


def choose(page, user_id):
    page.get_by_role("combobox", name="User").fill(user_id)
    page.keyboard.press("Enter")
    return listed(page)


def time_field(page):
    return page.get_by_label("Time, on the user")


def check_in_button(page, index=0):
    return page.get_by_role("button", name="Check in at").nth(index)


def checkins_of(client, user_id):
    return client.get(f"/v1/users/{quote(user_id, safe='')}").json()["checkins"]


def spots(page):
    """The pixel of each recommended place."""
    return centres(page, ".spot")


def centres(page, selector):
    corner, boxes = page.locator("#map").bounding_box(), [each.bounding_box() for each in page.locator(selector).all()]
    return [[box[x] + box[size] / 2 - corner[x] for x, size in (("x", "width"), ("y", "height"))] for box in boxes]
