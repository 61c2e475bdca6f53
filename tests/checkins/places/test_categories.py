import pytest

from nextstop import load_config
from nextstop.checkins.places.categories import CategoryKinds, _table
from nextstop.checkins.places.privacy import PrivacyConfig
from nextstop.checkins.records import Place


def is_private(category, **settings):
    privacy = load_config(
        settings={f"privacy.{key.replace('__', '.')}": value for key, value in settings.items()}
    ).privacy
    return bool(privacy.stated(Place("p", category=category)))


@pytest.mark.parametrize(
    "category",
    [
        *("Home (private)", "HOME", "homes", "home_private", "Private Home", "PrivateResidence", "Ｈｏｍｅ", "Home."),  # noqa: RUF001
        *("House", "Houses", "Friend's House", "Flat", "Apartments", "apartment_complex", "Apartment or Condo"),
        *("Residential Building (Apartment / Condo)", "Housing Development", "Condominium", "Zuhause", "自宅"),
        *("Community and Government > Residential Building", "Residence > Other", "Other/Home", "building=house"),
        *("Home; Bar", "Bar, Home", "Bar|Home|Park", '["Home", "Bar"]', "{Bar,Home}", "Places - Home"),
    ],
)
def test_a_home_is_private_in_its_usual_spellings_and_at_any_level(category):
    assert is_private(category)


@pytest.mark.parametrize(
    ("category", "kind"),
    [
        *((name, "venue") for name in ("Furniture / Home Store", "home_goods_store", "Steak House", "Opera House")),
        *((name, "venue") for name in ("Cafés", "Thai Restaurant", "Bakeries", "Beaches", "Shopping > Home & Garden")),
        ("Paper / Office Supplies Store", "venue"),
        ("Office", "work"),
        ("Doctor's Office", "medical"),
        ("Funeral Home", "medical"),
        ("Hospital > Cafeteria", "medical"),
        ("Post Office", "government"),
        ("House of Worship", "religious"),
        ("Car Park", "parking"),
        ("Train Station", "transit"),
        ("Gas Station / Garage", "road"),
        ("Building", "area"),
        *((name, None) for name in ("Home Gym", "Private Pool", "Haunted House", "Other", "?", None)),
    ],
)
def test_other_categories_have_the_kind_of_their_longest_known_ending(category, kind):
    assert (CategoryKinds().of(category), is_private(category)) == (kind, False)


def test_the_table_has_the_kinds_that_settings_can_change():
    assert set(_table().values()) == set(CategoryKinds.model_fields)


def test_settings_win_over_the_table():
    assert is_private("Boats > Houseboats", kinds__home=["houseboat"])
    assert not is_private("Home", kinds__venue=["Home"])
    assert PrivacyConfig(kinds={"venue": ["Izakaya"]}).is_plainly_public("IZAKAYA")


def test_the_private_categories_are_names_or_kinds_and_replace_the_default():
    listed = ["Animal Shelter", "medical"]
    found = [is_private(name, categories=listed) for name in ("Pets/animal_shelters", "Dentist", "Home", "Bar")]
    assert found == [True, True, False, False]


@pytest.mark.parametrize(("least", "needed"), [(0, (0, 0, 0)), (1, (1, 1, 1)), (3, (3, 5, 10)), (7, (7, 7, 10))])
def test_other_places_never_need_fewer_visitors_than_a_venue(least, needed):
    assert PrivacyConfig(min_visitors=least).visitors_needed == needed
