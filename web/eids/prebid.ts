// The parts of Prebid.js that the script uses. Its own types need all of its modules to be compiled.

export interface Uid {
  id: string;
  atype?: number;
  ext?: object;
}

export interface Eid {
  source: string;
  uids: Uid[];
}

export interface AdUnitBid {
  bidder?: string;
  params?: { bidderParams?: Record<string, unknown> };
}

export interface MediaTypes {
  banner?: { sizes?: number[] | number[][] };
}

export interface AdUnit {
  code: string;
  mediaTypes?: MediaTypes;
  bids?: AdUnitBid[];
}

export interface BidRequest extends AdUnitBid {
  bidId: string;
  adUnitCode: string;
  mediaTypes?: MediaTypes;
}

export interface BidderRequest {
  gdprConsent?: { gdprApplies?: boolean; consentString?: string };
  gppConsent?: { gppString?: string; applicableSections?: number[] };
  uspConsent?: string;
}

export interface Prebid {
  que?: (() => void)[];
  adUnits?: AdUnit[];
  bidderSettings?: Record<string, object | undefined>;
  requestBids: (options?: { adUnits?: AdUnit[] }) => unknown;
  registerBidAdapter(adapter: undefined, code: string, spec: object): void;
  onEvent(name: string, handler: () => void): void;
  // Absent without the userId module.
  getUserIdsAsEids?: () => unknown;
  getUserIdsAsync?: () => Promise<unknown>;
}
