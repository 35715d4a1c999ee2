"""Periods in questions, the dates that notes name, and the owner's time zone."""

import math
import time
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from starlette.testclient import TestClient

from notebook_memory import NotFound, SettingsError
from notebook_memory.agents import Toolbox
from notebook_memory.agents.monitoring import Monitor
from notebook_memory.ranking.periods import find_periods, mentions_in_note
from notebook_memory.settings import Settings
from notebook_memory.upkeep.schedule import last_hour
from notebook_memory.web.app import web_app
from tests.support import put, run, run_json, stale, texts

NOW = datetime(2026, 6, 17, 12, tzinfo=UTC)  # a Wednesday
LOS_ANGELES = "America/Los_Angeles"
# Each gives the first day of the period and the first day after it.
PERIODS = {
    "before May 2023": "..2023-05-01",
    "prior to 2023-05-09": "..2023-05-09",
    "until May 2023": "..2023-06-01",
    "by the 9th of May, 2023": "..2023-05-10",
    "on or before Tuesday, May 9, 2023": "..2023-05-10",
    "before 2023?": "..2023-01-01",
    "before the end of 2023": "..2024-01-01",
    "before yesterday": "..2026-06-16",
    "after May 2023": "2023-06-01..",
    "After the summer of 2023, where?": "2023-09-01..",
    "since the start of 2023": "2023-01-01..",
    "since last week": "2026-06-08..",
    "since 3 days ago": "2026-06-14..",
    "since October": "2025-10-01..",
    "from 2023 on": "2023-01-01..",
    "from March to May 2023": "2023-03-01..2023-06-01",
    "from November to February 2024": "2023-11-01..2024-03-01",
    "between 2021 and 2023": "2021-01-01..2024-01-01",
    "between 2023-05-09 and 2023-06-01": "2023-05-09..2023-06-02",
    "between August 11 and August 15 2023": "2023-08-11..2023-08-16",
    "between 3 and 10 March 2026": "2026-03-03..2026-03-11",
    "from March 3 to 10, 2026": "2026-03-03..2026-03-11",
    "from last week to yesterday": "2026-06-08..2026-06-17",
    "after March 2023 but before June 2023": "2023-04-01..2023-06-01",
    "the week before 9 May 2023": "2023-05-02..2023-05-09",
    "the Friday before 9 May 2023": "2023-05-05..2023-05-06",
    "last Friday before 9 May 2023": "2023-05-05..2023-05-06",
    "two days after 9 May 2023": "2023-05-10..2023-05-12",
    "the day before yesterday": "2026-06-15..2026-06-16",
    "notes from May 2023": "2023-05-01..2023-06-01",
    "what happened after the May release?": "",
    "after June left": "",
    "before May's party": "",
    "a song by April": "",
    "after 2000 requests": "",
    "between 1900 and 2000 euros": "",
}
HOMES = {"Oslo": "2021-02-10", "Bern": "2023-03-10", "Rome": "2023-05-15", "Graz": "2023-07-10", "Riga": "2025-09-10"}


def day(seconds):
    return "" if math.isinf(seconds) else str(datetime.fromtimestamp(seconds, UTC).date())


def set_zone(drive, zone, name="timezone"):
    put(drive, "drive.yaml", f'shared: {{shared: {{write: ["*"]}}}}\n{name}: {zone}\n')


@pytest.mark.parametrize("text", PERIODS)
def test_the_words_around_a_date_say_which_period_is_meant(text):
    assert " ".join(f"{day(start)}..{day(end)}" for start, end in find_periods(text, NOW)) == PERIODS[text]


@given(
    st.lists(
        st.sampled_from(
            "before after since from to between and the end of 0 3 31 29 feb May 1900 2023 999 years days ago "
            "friday last week yesterday on - , ſince İn".split()
        )
    ).map(" ".join)
)
def test_any_words_around_dates_can_be_read(text):
    assert all(start < end for start, end in find_periods(text, NOW))
    assert all(start < end for mention in mentions_in_note(text, NOW) for start, end in mention.periods)


@pytest.mark.parametrize("form", ["header", "In {:%B %Y}", "On {:%Y-%m-%d}"])
@pytest.mark.parametrize("others", [0, 300])
def test_notes_on_the_right_side_of_a_bound_lead_with_the_nearest_first(drive, alice, form, others):
    put(drive, "alice/other.md", "\n\n".join(f"Sorted shelf {number} of the attic." for number in range(others)))
    for city, when in HOMES.items():
        if form == "header":
            alice.remember(f"She lived in {city}.", updated=when)
        else:
            alice.remember(f"{form.format(date.fromisoformat(when))} she lived in {city}.")
    asked = {
        "before May 2023": ["Bern", "Oslo"],
        "after May 2023": ["Graz", "Riga"],
        "since May 2023": ["Rome", "Graz", "Riga"],
        "before 2023": ["Oslo"],
        "between June 2023 and 2024": ["Graz"],
    }
    for when, cities in asked.items():
        result = alice.search(f"Where did she live {when}?", limit=len(cities))
        assert [text[-5:-1] for text in texts(result)] == cities, when
    assert alice.search("Where did she live before 2020?").match != "strong"
    assert alice.search("What happened before 2022?").match != "none"


def test_a_note_that_names_the_same_bound_answers(alice):
    alice.remember("Lived in Oslo until May 2023.")
    alice.remember("Has lived in Rome since May 2023.")
    assert "Oslo" in texts(alice.search("Where did she live before May 2023?"))[0]
    assert "Rome" in texts(alice.search("Where did she live after May 2023?"))[0]


@pytest.mark.parametrize(
    ("text", "said", "strong", "not_strong"),
    [
        ("The budget review chose Postgres.", "2026-03-08", ["on 8 March", "on 6 March"], ["on 18 March", "in 2025"]),
        ("On 8 March the budget review chose Postgres.", "2026-03-20", ["on March 8th"], ["on 18 March", "in April"]),
        ("2026-03-08: the budget review chose Postgres.", "2026-11-01", ["on 8 March", "in March"], ["on 9 March"]),
        ("Yesterday the budget review chose Postgres.", "2026-03-09", ["on 8 March 2026"], ["on 9 March 2026"]),
        ("Last week the budget review chose Postgres.", "2026-03-12", ["on 3 March 2026"], ["on 12 March 2026"]),
        ("# 8 March 1990\n\nThe budget review chose Postgres.", "2026-11-01", ["on 8 March"], ["on 8 March 1991"]),
    ],
)
def test_a_note_about_another_time_is_no_strong_answer(drive, alice, text, said, strong, not_strong):
    stale(drive, "alice/note.md", text, day=said)
    matches = {when: alice.search(f"What did the budget review choose {when}?").match for when in strong + not_strong}
    assert [when for when in matches if matches[when] == "strong"] == strong


def test_a_note_that_names_the_day_leads_among_many(drive, alice):
    for number in range(200):
        said = date(2026, 1, 1) + timedelta(number)
        stale(drive, f"alice/n{number}.md", f"The standup covered topic{number}.", day=said)
    alice.remember("2026-03-08: the standup covered hiring.")
    assert "hiring" in texts(alice.search("What did the standup cover on 8 March 2026?"))[0]


def test_an_identifier_with_a_date_in_it_matches_only_itself(alice):
    alice.remember("Paid the rent on 9 May 2023.")
    assert alice.search("INV-2023-05").match == "none"


def test_yesterday_in_a_note_is_the_day_before_its_own(alice):
    alice.remember("Had pizza for lunch yesterday.", updated="2026-12-19")
    alice.remember("Had ramen for lunch yesterday.", updated="2026-12-20")
    assert "ramen" in texts(alice.search("What did she have for lunch yesterday?"))[0]
    assert "pizza" in texts(alice.search("What did she have for lunch on 18 December?"))[0]


@pytest.mark.parametrize("setting", ["timezone", "consolidation", "notebook", "machine"])
def test_yesterday_is_the_owners(drive, alice, clock, monkeypatch, setting):
    alice.remember("Had ramen for lunch.", updated="2026-03-08T12:30-07:00")
    alice.remember("Had salad for lunch.", updated="2026-03-09T12:30-07:00")
    clock.set(datetime.fromisoformat("2026-03-09T19:00-07:00"))
    with monkeypatch.context() as patch:
        if setting == "timezone":
            set_zone(drive, f"{LOS_ANGELES}\nconsolidation: {{timezone: Asia/Tokyo}}")
        elif setting == "consolidation":
            set_zone(drive, f"{{timezone: {LOS_ANGELES}}}", name="consolidation")
        elif setting == "notebook":
            set_zone(drive, "Asia/Tokyo")
            file = drive.path / "alice/.notebook/notebook.yaml"
            file.write_text(f"{file.read_text()}timezone: {LOS_ANGELES}\n")
        else:
            patch.setenv("TZ", LOS_ANGELES)
            time.tzset()
        found = [texts(alice.search(f"What did I have for lunch {when}?"))[0] for when in ("yesterday", "today")]
    time.tzset()
    assert found == ["Had ramen for lunch.", "Had salad for lunch."]


def test_filters_go_by_the_owners_days_when_clocks_change(drive, alice):
    set_zone(drive, LOS_ANGELES)
    times = {"a": "07T23:30-08:00", "b": "08T00:30-08:00", "c": "08T23:30-07:00", "d": "09T00:30-07:00"}
    for name, when in (times | {"e": "07", "f": "08", "g": "09"}).items():
        stale(drive, f"alice/{name}.md", f"Rowed boat {name}.", day=f"2026-03-{when}")
    hits = alice.search("rowed", since="2026-03-08", until=date(2026, 3, 8)).hits
    assert sorted(hit.path[-4] for hit in hits) == ["b", "c", "f"]


@pytest.mark.parametrize("zone", [LOS_ANGELES, "Pacific/Kiritimati"])
def test_a_date_alone_is_that_date_in_every_zone(drive, alice, zone):
    set_zone(drive, zone)
    for number, drink in ((7, "tea"), (8, "milk"), (9, "juice")):
        stale(drive, f"alice/{number}.md", f"Drank {drink}.", day=f"2026-03-0{number}")
    assert texts(alice.search("What did she drink on 8 March 2026?"))[0] == "Drank milk."
    assert texts(alice.search("drank", since="2026-03-08", until="2026-03-08")) == ["Drank milk."]
    assert alice.read("alice/8.md", as_of="2026-03-08").body == "Drank milk."
    with pytest.raises(NotFound):
        alice.read("alice/8.md", as_of="2026-03-07")
    assert "8.md:6, chat/1, 2026-03-08" in alice.context("milk").text
    assert "8.md  chat/1, 2026-03-08" in run("list", drive=drive, owner="alice").stdout


def test_as_of_a_date_is_the_end_of_the_owners_day(drive, alice, clock):
    set_zone(drive, LOS_ANGELES)
    for city, when in (("Oslo", "08T19:00"), ("Rome", "09T09:00")):
        clock.set(datetime.fromisoformat(f"2026-03-{when}-07:00"))
        path = alice.remember(f"Lives in {city}.", key="city").path
    assert alice.get("city", as_of="2026-03-08").body == alice.read(path, as_of="2026-03-08").body == "Lives in Oslo."


def test_dates_are_shown_in_the_callers_zone_also_for_shared_notes(drive, alice, clock):
    set_zone(drive, "Asia/Tokyo")
    alice.remember("Likes tea.")
    file = drive.path / "alice/.notebook/notebook.yaml"
    file.write_text(f"{file.read_text()}timezone: {LOS_ANGELES}\n")
    clock.set(datetime(2026, 3, 10, 2, tzinfo=UTC))
    note = alice.remember("The kayak is red.", notebook="shared")

    assert alice.search("kayak").hits[0].updated == note.updated
    assert "2026-03-10" in drive.memory("bob").context("kayak").text
    page = TestClient(web_app(drive, Monitor(None), {"secret": alice}), base_url="http://localhost")
    page.get("/login?token=secret")
    shown = [
        alice.context("kayak").text,
        Toolbox(alice).call("recall", {"question": "kayak"}).text,
        *(run(*words, drive=drive, owner="alice").stdout for words in (["search", "kayak"], ["why", note.path])),
        page.get("/search?q=kayak").text,
    ]
    assert all("2026-03-09" in text and "2026-03-10" not in text for text in shown)
    assert "2026-03-09 19:00" in run("history", note.path, drive=drive, owner="alice").stdout
    assert "2026-03-09 19:00" in page.get("/note", params={"path": note.path}).text
    assert run_json("search", "kayak", drive=drive, owner="alice")["hits"][0]["updated"].startswith("2026-03-10T02")


def test_the_nightly_pass_falls_back_to_the_owners_zone():
    assert last_hour(NOW, Settings(owner_timezone=LOS_ANGELES)) == NOW.replace(hour=10)
    assert last_hour(NOW, Settings(owner_timezone=LOS_ANGELES, timezone="UTC")) == NOW.replace(hour=3)


def test_an_unknown_zone_is_refused(drive, alice):
    set_zone(drive, "Pacific")
    with pytest.raises(SettingsError, match="timezone"):
        alice.search("tea")


@pytest.mark.parametrize("text", ["When is her last day at Acme?", "What makes this day special?", "next day delivery"])
def test_a_day_that_is_only_called_last_this_or_next_is_no_period(text):
    assert find_periods(text, datetime(2026, 12, 17, tzinfo=UTC)) == []


@pytest.mark.parametrize("how", ["key", "replaces"])
def test_a_fact_that_is_known_to_have_held_in_a_month_answers_for_it(alice, how):
    alice.remember("Went to a concert by the river.", updated="2024-08-12")
    told = {"key": "home"} if how == "key" else {}
    for town, day in (("Leeds", "2024-07-02"), ("York", "2024-09-10"), ("Bath", "2025-01-20")):
        note = alice.remember(f"Lives in {town}.", updated=day, **told)
        told = told if how == "key" else {"replaces": note.path}
    asked = {"August 2024": "Leeds", "October 2024": "York"} | ({"March 2025": "Bath"} if how == "key" else {})
    for month, town in asked.items():
        result = alice.search(f"where did she live in {month}?", trim=True)
        assert (texts(result)[0], result.match) == (f"Lives in {town}.", "strong")
    assert alice.search("where did she live in March 2024?").match != "strong"


def test_a_task_that_names_a_month_gets_the_fact_that_holds_now(alice):
    old = alice.remember("Invoices are exported with the old billing script.", updated="2024-01-10")
    alice.remember("The ledger tool took over from the script.", updated="2024-09-10", replaces=old.path)
    alice.remember("Invoices for a whole month are exported in one file.", updated="2024-02-10")
    held = alice.search("how were invoices exported in July 2024?", explain=True).hits
    now = alice.search("Export the invoices for July 2024.", explain=True).hits
    assert held[0].path == old.path and now[0].path != old.path
