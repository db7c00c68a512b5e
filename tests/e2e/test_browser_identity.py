"""IDs from the real Prebid.js, through /_ts/eids.js, to the record and to the bidder."""

import gzip
import time

import pytest
from browser_reader import PUBCID, SHARED_ID_MODULE, SLOT, UNIFIED, reader, start_reader  # noqa: F401
from browser_setup import chromium, profile, script_tags, scripts  # noqa: F401
from edge_setup import eids_cookies
from harness import wait_until

# ruff: noqa: F811


def test_the_script_is_under_4_kb_gzipped(edge):
    script = edge.fetch("/_ts/eids.js").body
    assert b"Domain=news.example;" in script
    assert len(gzip.compress(script, 6)) < 4000


def provided(eids):
    return {"name": "pubProvidedId", "params": {"eids": eids}}


@pytest.mark.slow
class TestInChromium:
    def test_first_visit(self, reader):
        tab = reader.open().start_prebid()
        (bid,) = tab.run("site.auction")
        tab.syncs()

        shared_id = reader.cookie("_sharedid")
        (request,) = [request.json() for request in reader.edge.prebid.requests]
        assert request["user"]["id"] == reader.cookie("ts-ec")
        assert request["user"]["ext"]["eids"] == [{"source": PUBCID, "uids": [{"id": shared_id, "atype": 1}]}]
        assert request["imp"][0]["ext"]["prebid"]["bidder"] == {"appnexus": {"placementId": 1}}
        expected = {"bidderCode": "appnexus", "cpm": 1.2, "ad": "<b>ad</b>", "width": 300, "height": 250}
        assert expected.items() <= bid.items()
        assert reader.stored() == {PUBCID: shared_id}
        assert reader.cookie_uids() == {PUBCID: [shared_id]}

    def test_a_return_visit_sends_and_writes_nothing(self, reader):
        reader.visit().page.close()
        before = reader.stored(), reader.stamp(), reader.edge.store_operations(op="put")

        tab = reader.open("m").start_prebid()
        assert tab.bid_uids() == {PUBCID: [reader.cookie("_sharedid")]}
        assert tab.syncs() == []
        assert (reader.stored(), reader.stamp(), reader.edge.store_operations(op="put")) == before

    def test_a_late_id_is_saved_with_no_further_auction(self, reader):
        tab = reader.open().start_prebid([SHARED_ID_MODULE, reader.unified_id_module()], auction_delay=200)
        assert UNIFIED not in tab.bid_uids()

        reader.id_vendor_may_answer.set()
        expected = {PUBCID: reader.cookie("_sharedid"), UNIFIED: "late-id"}
        wait_until(lambda: reader.stored() == expected, what="the late ID")
        assert len(reader.edge.prebid.requests) == 1
        assert tab.bid_uids() == {source: [uid] for source, uid in expected.items()}

    def test_a_rotated_id_replaces_the_old_one_even_with_an_earlier_value(self, reader):
        reader.visit()
        for uid in ("rotated", reader.cookie("_sharedid")):
            stamp = reader.stamp()
            reader.set_cookie("_sharedid", uid)
            tab = reader.open().start_prebid()
            tab.run("pbjs.getUserIdsAsync")
            tab.syncs()
            assert reader.stored() == {PUBCID: uid}
            assert tab.bid_uids() == {PUBCID: [uid]}
            assert reader.stamp() > stamp

    def test_an_id_that_rotates_within_a_page(self, reader):
        tab = reader.visit()
        reader.set_cookie("_sharedid", "rotated")
        tab.run("pbjs.refreshUserIds")
        assert tab.bid_uids() == {PUBCID: ["rotated"]}
        assert reader.stored() == {PUBCID: "rotated"}

    def test_an_old_tab_does_not_undo_another_tabs_rotation(self, reader):
        old_tab = reader.visit(modules=[SHARED_ID_MODULE, reader.unified_id_module()], auction_delay=200)
        old_id = reader.cookie("_sharedid")
        reader.set_cookie("_sharedid", "rotated")
        reader.visit("m")
        stamp, syncs = reader.stamp(), old_tab.syncs()

        assert old_tab.run("pbjs.getUserIds")["pubcid"] == old_id
        assert old_tab.bid_uids() == {PUBCID: ["rotated"]}
        assert (reader.stored(), reader.stamp(), old_tab.syncs()) == ({PUBCID: "rotated"}, stamp, syncs)

        # News of its own raises the stamp, but not of its old ID.
        reader.id_vendor_may_answer.set()
        wait_until(lambda: UNIFIED in reader.stored(), what="the late ID")
        assert reader.stamp() > stamp
        assert reader.stored() == {PUBCID: "rotated", UNIFIED: "late-id"}
        assert reader.cookie_uids() == {PUBCID: ["rotated"], UNIFIED: ["late-id"]}

    def test_a_slow_tab_does_not_stamp_what_it_read_before_a_rotation(self, reader):
        def module(uid):
            return provided([{"source": UNIFIED, "uids": [{"id": uid}]}])

        slow_tab = reader.open()
        reader.visit(modules=[module("new")])
        assert slow_tab.start_prebid([module("old")]).bid_uids() == {UNIFIED: ["new"]}
        assert reader.stored() == {UNIFIED: "new"}

    def test_an_id_too_large_for_the_cookie_is_saved_once_and_not_rolled_back(self, reader):
        def modules(uid):
            large = {"source": UNIFIED, "uids": [{"id": uid, "ext": {"padding": "x" * 3000}}]}
            return [SHARED_ID_MODULE, provided([large, {"source": "other.example", "uids": [{"id": "é😀"}]}])]

        old_tab = reader.visit(modules=modules("first"))
        assert reader.cookie_uids() == {PUBCID: [reader.cookie("_sharedid")], "other.example": ["é😀"]}
        assert reader.stored()[UNIFIED] == "first"
        assert reader.visit(modules=modules("first")).syncs() == []

        reader.visit(modules=modules("second"))
        assert old_tab.bid_uids()[UNIFIED] == ["second"]
        assert reader.stored()[UNIFIED] == "second"

    def test_stamps_follow_the_servers_clock(self, reader):
        reader.profile.add_init_script("const realNow = Date.now; Date.now = () => realNow() + 864e5")
        reader.set_cookie("ts-eids-at", str(10**15))
        start = time.time()
        reader.visit()
        assert start - 2 <= reader.stamp() / 1000 <= time.time()

    def test_broken_cookies_and_trusted_servers_are_replaced(self, reader):
        reader.set_cookie("ts-eids", eids_cookies({PUBCID: "old"})["ts-eids"], domain="www.news.example")
        for name in ("ts-eids", "ts-eids-at", "ts-eids-marks"):
            reader.set_cookie(name, "%not-base64")
        reader.visit()
        assert reader.cookie_uids() == {PUBCID: [reader.cookie("_sharedid")]}
        assert reader.stored() == {PUBCID: reader.cookie("_sharedid")}

    def test_an_opt_out_from_shared_id_clears_the_cookie(self, reader):
        reader.visit().page.close()
        reader.set_cookie("_pubcid_optout", "1")
        reader.visit()
        wait_until(lambda: reader.cookie("ts-eids") is None, what="the cookie to go")

    def test_client_side_bidders_stay_in_the_page(self, start_reader):
        # Also: the script comes after Prebid.js.
        head = script_tags("/site.js", "/prebid.js", '/_ts/eids.js data-client-side-bidders="other, local"')
        reader = start_reader(head=head)
        unit = SLOT | {"bids": [*SLOT["bids"], {"bidder": "local", "params": {}}]}
        tab = reader.open().start_prebid(units=[unit])
        tab.run("site.addBidder", "local", {"cpm": 2, "ad": "local ad", "width": 300, "height": 250})
        for _ in range(2):
            assert sorted(bid["bidderCode"] for bid in tab.run("site.auction")) == ["appnexus", "local"]
        assert tab.page.evaluate("pbjs.adUnits[0].bids") == unit["bids"]

    def test_a_form_posted_from_another_site_does_not_replace_the_id(self, reader):
        page = reader.open().page
        ec = reader.cookie("ts-ec")
        page.goto(f"https://player.video.example:{reader.edge.port.port}")
        page.set_content(f'<form method="post" action="{reader.url()}/paid"><button>Pay</button></form>')
        page.click("button")
        page.wait_for_url("**/paid")
        (posted,) = [request for request in reader.edge.origin.requests if request.target == "/paid"]
        assert ec not in posted.headers.get("Cookie", "")
        assert reader.cookie("ts-ec") == ec
