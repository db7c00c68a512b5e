// The Prebid.js bidder for /auction.

import type { AdUnit, AdUnitBid, BidderRequest, BidRequest, Prebid } from "./prebid";

const CODE = "trustedServer";

interface Bid {
  impid: string;
  price: number;
  adm?: string;
  w?: number;
  h?: number;
  crid?: string;
  adomain?: string[];
}

interface Answer {
  body?: { seatbid?: { seat?: string; bid?: Bid[] }[] };
  headers: { get(name: string): string | null };
}

export interface BidderHooks {
  identity(request: BidderRequest): object; // Further members of the body.
  onDate(header: string | null): void;
}

// Replaces the bids of server-side bidders with one of ours. The page's own objects are left as they are.
function fold(unit: AdUnit, clientSide: string[]): AdUnit {
  if (!unit.mediaTypes?.banner) return unit; // The edge sells only banners.
  const bids = unit.bids ?? [];
  const kept: AdUnitBid[] = [];
  const bidderParams: Record<string, unknown> = {};
  for (const bid of bids) {
    if (!bid.bidder || clientSide.includes(bid.bidder)) kept.push(bid);
    else if (bid.bidder === CODE) Object.assign(bidderParams, bid.params?.bidderParams);
    else bidderParams[bid.bidder] = bid.params ?? {};
  }
  // A unit with no bids at all is one that Prebid Server knows as a stored request.
  if (bids.length && kept.length === bids.length) return unit;
  return { ...unit, bids: [...kept, { bidder: CODE, params: { bidderParams } }] };
}

function adUnitsOf(requests: BidRequest[]): AdUnit[] {
  const units = new Map<string, AdUnit>();
  for (const { adUnitCode: code, mediaTypes, params } of requests) {
    const twin = units.get(code);
    const bidderParams = { ...twin?.bids?.[0]?.params?.bidderParams, ...params?.bidderParams };
    const banner = { sizes: mediaTypes?.banner?.sizes };
    units.set(code, { code, mediaTypes: { banner }, bids: [{ bidder: CODE, params: { bidderParams } }] });
  }
  return [...units.values()];
}

function bidsOf({ body }: Answer, requests: BidRequest[]): object[] {
  return (body?.seatbid ?? []).flatMap(({ seat, bid = [] }) =>
    bid.map(({ impid, price, adm, w, h, crid, adomain }) => ({
      requestId: requests.find((request) => request.adUnitCode === impid)?.bidId,
      bidderCode: seat,
      cpm: price,
      currency: "USD",
      netRevenue: true,
      ttl: 300,
      ad: adm,
      width: w ?? 300,
      height: h ?? 250,
      creativeId: crid ?? impid,
      meta: { advertiserDomains: adomain ?? [] },
    })),
  );
}

export function installBidder(prebid: Prebid, clientSide: string[], hooks: BidderHooks): void {
  prebid.registerBidAdapter(undefined, CODE, {
    code: CODE,
    supportedMediaTypes: ["banner"],
    isBidRequestValid: () => true,
    buildRequests: (requests: BidRequest[], bidderRequest: BidderRequest) => ({
      method: "POST",
      url: location.origin + "/auction",
      data: JSON.stringify({ adUnits: adUnitsOf(requests), ...hooks.identity(bidderRequest) }),
      options: { contentType: "application/json" },
      requests,
    }),
    interpretResponse(answer: Answer, { requests }: { requests: BidRequest[] }) {
      hooks.onDate(answer.headers.get("Date"));
      return bidsOf(answer, requests);
    },
  });

  const requestBids = prebid.requestBids;
  // A proxy keeps the hooks that Prebid.js hangs on this function.
  prebid.requestBids = new Proxy(requestBids, {
    apply(_target, _this, [options]: Parameters<Prebid["requestBids"]>) {
      // Set for each auction, because pages assign bidderSettings whole.
      const settings = (prebid.bidderSettings ??= {});
      settings[CODE] = { allowAlternateBidderCodes: true, ...settings[CODE] };
      const units = [options?.adUnits ?? prebid.adUnits ?? []].flat();
      return requestBids.call(prebid, { ...options, adUnits: units.map((unit) => fold(unit, clientSide)) });
    },
  });
}
