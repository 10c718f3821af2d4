from datetime import UTC, datetime

import pytest

from irisdoor.access.policy import decide
from irisdoor.store.store import Store
from tests.admin_support import irisdoor, irisdoor_json


@pytest.fixture
def at(tmp_path):
    at = "--state", tmp_path
    irisdoor("schedules", "set", "Office", "Mon-Fri 8:00-18:00", "sat-sun,holiday 22:00-02:00", *at)
    irisdoor("groups", "set", "Staff", "--doors", "Front", "--schedule", "office", *at)
    irisdoor("holidays", "add", "2030-01-02", "Demo day", *at)
    irisdoor("people", "add", "person-1", "Demo", "--groups", "STAFF", *at)
    return at


def denial(at, door, day, hour):
    with Store(at[1]) as store:
        now = datetime(2030, 1, day, hour, tzinfo=UTC)  # the 1st is a Tuesday
        return decide(store.people.holder("person-1"), store.rules.load(), door, now)


def test_the_rules_typed_are_the_rules_applied(at):
    assert [denial(at, "front", *when) for when in ((1, 8), (1, 18), (2, 9), (3, 1), (7, 1))] == [
        *(None, "outside-schedule", "holiday", None, None)
    ]
    assert denial(at, "back", 1, 9) == "wrong-door"
    irisdoor("holidays", "remove", "2030-01-02", *at)
    assert denial(at, "front", 2, 9) is None
    irisdoor("groups", "remove", "staff", *at)
    assert denial(at, "front", 2, 9) == "wrong-door"


def test_changing_a_groups_doors_keeps_its_schedule(at):
    assert irisdoor_json("groups", "set", "staff", "--doors", "back", *at) == [
        {"name": "staff", "doors": ["back"], "schedule": "office"}
    ]
    assert irisdoor_json("groups", "set", "staff", "--schedule", "", *at)[0]["schedule"] is None


def test_listed_hours_can_be_typed_back(at):
    listed = irisdoor_json("schedules", "list", *at)
    assert irisdoor_json("schedules", "set", "office", *listed[0]["hours"], *at) == listed
    assert irisdoor_json("holidays", "list", *at) == [{"date": "2030-01-02", "label": "Demo day"}]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["groups", "set", "night", "--schedule", "typo"], "no schedule 'typo'"),
        (["groups", "remove", "typo"], "no group 'typo'"),
        (["schedules", "remove", "office"], "used by these groups: staff"),
        (["schedules", "set", "x", "mon 08:00-25:00"], "does not exist"),
        (["schedules", "set", "x", "mon 08:00-08:00"], "ends as it starts"),
        (["schedules", "set", "x", "s 08:00-09:00"], "not a day"),
        (["schedules", "set", "x", "mon-fri", "08:00-09:00"], "in quotes"),
    ],
)
def test_a_bad_rule_is_explained(at, words, message):
    assert message in irisdoor(*words, *at, code=1).stderr
