"""VAST documents and bids in the shapes that bidders send, of any size from about 1 KB."""

import base64
import random
import uuid

# 13 KiB, 53,383 and 176,195 are sizes that operators have reported.
SIZES = (1_000, 4_096, 13 * 1024, 53_383, 176_195, 200 * 1024)
EVENTS = "start firstQuartile midpoint thirdQuartile complete mute unmute pause resume skip".split()

WRAPPER = """<VAST version="3.0"><Ad id="{id}"><Wrapper><AdSystem>prebid.org wrapper</AdSystem>
<VASTAdTagURI><![CDATA[https://dsp.example/vast?auction={id}&price=${{AUCTION_PRICE}}]]></VASTAdTagURI>
<Impression><![CDATA[https://pbs.example/event?t=imp&b={id}&f=b]]></Impression>
<Creatives><Creative><Linear><TrackingEvents>{trackers}</TrackingEvents></Linear></Creative></Creatives>
{padding}</Wrapper></Ad></VAST>"""

INLINE = """<?xml version="1.0" encoding="UTF-8"?>\r
<VAST version="4.2" xmlns="http://www.iab.com/VAST">\r
\t<Ad id="{id}" sequence="1"><InLine>
\t\t<AdSystem version="2">Example DSP</AdSystem><AdServingId>{id}</AdServingId>
\t\t<AdTitle>Café "Größe" — 夏のセール 🎬 50% &amp; more</AdTitle>
\t\t<Error><![CDATA[https://dsp.example/error?code=[ERRORCODE]&id={id}]]></Error>
\t\t<Impression><![CDATA[https://dsp.example/imp?id={id}&cb=[CACHEBUSTING]]]></Impression>
\t\t<Creatives><Creative id="1"><UniversalAdId idRegistry="ad-id.org">EXMP0001000H</UniversalAdId>
\t\t<Linear skipoffset="00:00:05"><Duration>00:00:30</Duration>
\t\t\t<TrackingEvents>{trackers}</TrackingEvents>
\t\t\t<AdParameters><![CDATA[{{"path":"C:\\\\ads","note":"say \\"hi\\""}}]]></AdParameters>
\t\t\t<MediaFiles><MediaFile delivery="progressive" type="video/mp4" width="1280" height="720">\
<![CDATA[https://cdn.example/{id}/720p.mp4]]></MediaFile></MediaFiles>
\t\t</Linear></Creative>{companion}</Creatives>{padding}
\t</InLine></Ad>
</VAST>"""

COMPANION = """<Creative id="2"><CompanionAds><Companion width="300" height="250">\
<StaticResource creativeType="image/png"><![CDATA[data:image/png;base64,{image}]]></StaticResource>\
</Companion></CompanionAds></Creative>"""


def _identifier(rng):
    return str(uuid.UUID(int=rng.getrandbits(128), version=4))


def vast(size=4096, seed=0):
    """Exactly `size` bytes of UTF-8: a wrapper if small, else an inline ad, with an image if large."""
    rng = random.Random(f"{size}/{seed}")
    parts = {"id": _identifier(rng), "trackers": "", "companion": "", "padding": ""}
    template = WRAPPER if size < 2048 else INLINE
    if size > 16384:
        image = base64.b64encode(rng.randbytes((size - 8192) * 3 // 4)).decode()
        parts["companion"] = COMPANION.format(image=image)
    room = size - len(template.format(**parts).encode())
    assert room >= 0, "too small for a VAST document"
    while True:
        event = rng.choice(EVENTS)
        url = f"https://t{rng.randrange(4)}.example/e?ev={event}&id={_identifier(rng)}&gdpr=${{GDPR}}"
        tracker = f'<Tracking event="{event}"><![CDATA[{url}]]></Tracking>'
        if len(tracker) > room:
            return template.format(**parts | {"padding": " " * room})
        parts["trackers"] += tracker
        room -= len(tracker)


def bid(size=2048, seed=0):
    """An OpenRTB banner bid of roughly `size` bytes, as Prebid Server caches it."""
    rng = random.Random(f"{size}/{seed}")
    markup = (
        f'<a href="https://dsp.example/click?id={_identifier(rng)}"><img src="https://cdn.example/a.png"></a>'
    )
    while len(markup) < size - 400:
        markup += f'<img width="1" height="1" src="https://t.example/p?id={_identifier(rng)}&c=${{CB}}">'
    return {
        "id": _identifier(rng),
        "impid": "div-1",
        "price": round(rng.uniform(0.1, 12), 4),
        "adm": markup,
        "adomain": ["brand.example"],
        "crid": str(rng.getrandbits(32)),
        "w": 300,
        "h": 250,
        "ext": {"prebid": {"type": "banner", "meta": {"adaptercode": "example"}}, "deal": None},
    }
