"""The status page in Chromium. Set STATUS_SCREENSHOT to a path to keep a picture of it."""

import os
import random
import time

import pytest
from browser_setup import chromium, profile  # noqa: F401
from edge_setup import CALIFORNIA, GERMANY, ID5, OPTED_OUT, eids_cookies
from playwright.sync_api import expect
from vast import vast

# ruff: noqa: F811

pytestmark = pytest.mark.slow

KEY = "a-key-that-is-long-enough-0123456789"
MODULES = {
    "backend": {"memory": {"max_bytes": 64 << 20}},
    "callers": {"pbs": {"api_key": KEY}},
    "applications": {"moduledata": {"callers": ["pbs"], "quota_bytes": 8 << 20}},
}


def send_traffic(edge, dice):
    public = edge.node.public
    puts = [{"type": "xml", "value": vast(4000, dice.random())} for _ in range(dice.randint(1, 5))]
    for response in public.post("/cache", json={"puts": puts}).json()["responses"][:2]:
        public.get(f"/cache?uuid={response['uuid']}")
    public.get("/cache?uuid=absent")
    entry = {"application": "moduledata", "key": str(dice.random()), "type": "text", "value": "x" * 500}
    public.post("/storage", json=entry, headers={"x-pbc-api-key": KEY})
    ec = edge.mint()
    for _ in range(dice.randint(1, 3)):
        edge.navigate(ec, cookies=eids_cookies({ID5: "a"}))
    edge.navigate(ec, headers=dice.choice([GERMANY, GERMANY, CALIFORNIA, OPTED_OUT]))


def test_it_shows_live_figures_and_says_when_the_server_has_gone(start_edge, profile):
    edge = start_edge(**MODULES)
    page = profile.new_page()
    page.set_viewport_size({"width": 1280, "height": 700})
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"http://www.news.example:{edge.node.admin.port}/ui")

    def panel(title):
        return page.locator("section", has=page.get_by_role("heading", name=title))

    expect(panel("Stores")).to_contain_text("memoryup", timeout=30000)
    picture = os.environ.get("STATUS_SCREENSHOT")
    dice, end = random.Random(1), time.monotonic() + (40 if picture else 0)
    for _ in range(20):
        send_traffic(edge, dice)
    while time.monotonic() < end:
        send_traffic(edge, dice)
    for title, text in [
        ("Responses", "2xx"),
        ("Latency", "p99"),
        ("Reads", "unknown"),
        ("Writes", "stored"),
        ("Room", "8 MiB"),
        ("Partner ID syncs", "written"),
        ("Why readers", "gpc"),
    ]:
        expect(panel(title)).to_contain_text(text, timeout=30000)
    if picture:
        page.screenshot(path=picture, full_page=True)
    assert {url.split("/")[2].split(":")[0] for url in fetched} == {"www.news.example"}

    edge.node.stop()
    expect(page.get_by_role("status")).to_contain_text("not answering", timeout=30000)
