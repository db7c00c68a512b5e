// /_ts/eids.js: connects Prebid.js and the page's consent platform to the identity edge. See docs/browser.md.

import { installBidder } from "./eids/bidder";
import { cleanEids } from "./eids/clean";
import { watchConsent } from "./eids/consent";
import type { Prebid } from "./eids/prebid";
import { disownEarlierIds, reconcile } from "./eids/tab";

const POLL_MS = 1000; // Prebid.js has no event for an ID that arrives late.
const MAX_RETRIES = 5; // For each consent choice.

const options = document.currentScript?.dataset ?? {};
const globals = window as unknown as Record<string, Prebid | undefined>;
const prebid = (globals[options.prebidGlobal ?? "pbjs"] ??= {} as Prebid);

// The server's time is kept against performance.now(), which the reader cannot set. Both that and the Date
// header can only lag, which is the safe side: the server ignores a stamp from the future.
let clockOffset: number | undefined;
let hasAskedForClock = false;
let hasSynced = false;
let hasNews = false;
let retriesLeft = 0;

const consent = watchConsent("consentCookies" in options, (byReader) => {
  // A sync that left before the platform had loaded may have been refused for want of this string.
  if (!byReader && !hasSynced) return;
  hasNews = true;
  retriesLeft = MAX_RETRIES;
  setTimeout(check); // At once: the page may reload after a choice.
});

function learnClock(date: string | null): void {
  const time = Date.parse(date ?? "");
  if (time) clockOffset = time - performance.now();
}

function pageEids() {
  return cleanEids(prebid.getUserIdsAsEids?.());
}

function currentIds() {
  const now = clockOffset === undefined ? undefined : Math.floor(clockOffset + performance.now());
  const { eids, eidsAt, changed } = reconcile(pageEids(), now);
  if (changed && eidsAt && eids.length) hasNews = true;
  return { eids, eidsAt, needsClock: changed && !eidsAt };
}

// IDs go with the next page's cookies, but after a refusal there may be no auction to carry the consent.
function retryChoice(): void {
  if (retriesLeft-- > 0) hasNews = true; // For the next poll.
}

function post(body: object): void {
  fetch(location.origin + "/_ts/api/v1/eids", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    keepalive: true,
    referrerPolicy: "origin", // Under a page's no-referrer policy, Origin would be "null".
  }).then((response) => {
    learnClock(response.headers.get("Date"));
    if (response.ok) check();
    else retryChoice();
  }, retryChoice);
}

function check(): void {
  consent.poll();
  const { eids, eidsAt, needsClock } = currentIds();
  if (hasNews) {
    hasNews = false;
    hasSynced = true;
    post({ eids, eidsAt, consent: consent.current() });
  } else if (needsClock && !hasAskedForClock) {
    hasAskedForClock = true;
    post({ eids: [] });
  }
}

function start(): void {
  installBidder(prebid, (options.clientSideBidders ?? "").split(/[\s,]+/), {
    identity(request) {
      consent.poll();
      consent.adopt(request);
      const { eids, eidsAt } = currentIds();
      hasNews = false; // The auction carries it.
      return { eids: eids.length ? eids : undefined, eidsAt, consent: consent.current() };
    },
    onDate: learnClock,
  });
  prebid.onEvent("auctionEnd", () => {
    check();
    prebid.getUserIdsAsync?.().then(
      () => {
        if (!pageEids().length) disownEarlierIds();
        check();
      },
      () => undefined,
    );
  });
}

// Until Prebid.js has loaded, its queue is an array: go first, so that no auction starts without the bidder.
// Afterwards, push() runs a command at once.
prebid.que ??= [];
if (prebid.que.push === Array.prototype.push) prebid.que.unshift(start);
else prebid.que.push(start);

consent.poll();
setInterval(check, POLL_MS);
document.addEventListener("visibilitychange", check);
