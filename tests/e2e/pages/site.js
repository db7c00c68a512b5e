// What a test does on a page.

window.pbjs ??= { que: [] };
const prebidReady = () => new Promise((resolve) => window.pbjs.que.push(resolve));

window.site = {
  async configure(config, adUnits) {
    await prebidReady();
    window.pbjs.setConfig({ bidderTimeout: 30000, disableAjaxTimeout: true, ...config });
    window.pbjs.addAdUnits(adUnits);
  },

  // Gives this auction's bids.
  async auction() {
    const { bids } = await window.pbjs.requestBids();
    return Object.values(bids ?? {}).flatMap((unit) => JSON.parse(JSON.stringify([...unit.bids])));
  },

  // A bidder that runs in the page, and makes this bid.
  async addBidder(code, bid) {
    await prebidReady();
    window.pbjs.registerBidAdapter(undefined, code, {
      code,
      supportedMediaTypes: ["banner", "video"],
      isBidRequestValid: () => true,
      buildRequests: ([{ bidId }]) => ({ method: "GET", url: `${location.origin}/bid`, bidId }),
      interpretResponse: (_, { bidId }) => [
        { requestId: bidId, currency: "USD", netRevenue: true, ttl: 300, creativeId: "c", ...bid },
      ],
    });
  },

  // Makes the script look for changes until it has nothing to send, and gives the bodies of all its syncs.
  async syncs() {
    for (let before = -1; before < window.fetches.length; ) {
      before = window.fetches.length;
      await Promise.allSettled(window.fetches.map((call) => call.response));
      document.dispatchEvent(new Event("visibilitychange"));
    }
    return window.fetches.filter((call) => call.url.endsWith("/eids")).map((call) => JSON.parse(call.body));
  },
};

window.fetches = [];
const realFetch = window.fetch.bind(window);
window.fetch = (url, options) => {
  const response = realFetch(url, options);
  if (typeof url === "string") window.fetches.push({ url, body: options?.body, response });
  return response;
};
