"""The real Prebid.js stores a video bid from one origin, and a real VAST client plays it from another."""

import pytest
from browser_setup import chromium, profile, script_tags, scripts, serve_site  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.slow

VAST = """<?xml version="1.0" encoding="UTF-8"?>
<VAST version="3.0"><Ad id="1"><InLine>
  <AdSystem>test</AdSystem>
  <AdTitle>Café &amp; "crème" 😀</AdTitle>
  <Impression><![CDATA[https://track.ads.example/seen?a=1&b=\\2]]></Impression>
  <Creatives><Creative><Linear>
    <Duration>00:00:15</Duration>
    <MediaFiles><MediaFile delivery="progressive" type="video/mp4" width="640" height="360">
      <![CDATA[https://media.ads.example/spot.mp4]]>
    </MediaFile></MediaFiles>
  </Linear></Creative></Creatives>
</InLine></Ad></VAST>"""

VIDEO_UNIT = {
    "code": "video-1",
    "mediaTypes": {"video": {"context": "instream", "playerSize": [[640, 360]], "mimes": ["video/mp4"]}},
    "bids": [{"bidder": "video", "params": {}}],
}


def test_a_video_bid_is_cached_across_origins_and_played(start_node, start_mock, scripts, profile):
    node = start_node()
    cache_url = f"http://cache.ads.example:{node.public.port}/cache"
    site = start_mock(serve_site(scripts, script_tags("/site.js", "/prebid.js", "/player.js")))

    page = profile.new_page()
    page.goto(f"http://www.news.example:{site.port}/")
    config = {"cache": {"url": cache_url, "timeout": 30000}}
    page.evaluate("all => site.configure(...all)", [config, [VIDEO_UNIT]])
    offer = {"cpm": 9, "mediaType": "video", "vastXml": VAST, "width": 640, "height": 360}
    page.evaluate("bid => site.addBidder('video', bid)", offer)
    (bid,) = page.evaluate("site.auction()")
    key = bid["adserverTargeting"]["hb_uuid"]
    assert bid["vastUrl"] == f"{cache_url}?uuid={key}"
    assert node.public.get(f"/cache?uuid={key}").text == VAST

    page.goto(f"http://player.video.example:{site.port}/")
    assert page.evaluate("url => play(url)", bid["vastUrl"]) == [
        {
            "title": 'Café & "crème" 😀',
            "impressions": ["https://track.ads.example/seen?a=1&b=\\2"],
            "media": ["https://media.ads.example/spot.mp4"],
        }
    ]
