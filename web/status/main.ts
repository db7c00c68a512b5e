import { type Labels, quantile, rates, Scrape } from "./scrape";
import { alarm, Chart, formatBytes, formatNumber, meter, panel, table } from "./widgets";

const POLL_MILLIS = 2000;

type Panel = (before: Scrape, after: Scrape) => HTMLElement;

function ratePanel(title: string, name: string, label: string): Panel {
  const chart = new Chart();
  return (before, after) => panel(title, ...chart.draw(rates(before, after, (scrape) => scrape.by(name, label))));
}

function latencyPanel(): Panel {
  const chart = new Chart();
  const served = (labels: Labels) => labels.port !== "prometheus";
  return (before, after) => {
    const buckets = rates(before, after, (scrape) => scrape.by("adstate_http_request_duration_seconds_bucket", "le", served));
    const millis = [50, 90, 99].map((rank) => [`p${rank}`, 1000 * quantile(buckets, rank / 100)] as const);
    return panel("Latency, in milliseconds", ...chart.draw(new Map(millis)));
  };
}

const roomPanel: Panel = (_, scrape) => {
  const quotas = scrape.by("adstate_store_quota_bytes", "application");
  const rows = scrape.all("adstate_store_used_bytes").map(({ labels: { application = "", store = "" }, value }) => {
    const quota = quotas.get(application) ?? 0;
    return [application, store, formatBytes(value), ...(quota > 0 ? [formatBytes(quota), meter(value, quota)] : ["none", ""])];
  });
  return panel("Room for each application", table(["Application", "Store", "Used", "Quota", ""], rows));
};

const storePanel: Panel = (_, scrape) => {
  const errors = scrape.by("adstate_store_operations_total", "store", (labels) => labels.outcome === "error");
  const rows = scrape.all("adstate_store_up").map(({ labels: { store = "", type = "" }, value }) =>
    [store, type, value > 0 ? "up" : alarm("down"), formatNumber(errors.get(store) ?? 0)]);
  return panel("Stores", table(["Store", "Type", "Health", "Errors"], rows));
};

const noIdPanel: Panel = (_, scrape) => {
  const reasons = [
    ...scrape.by("adstate_identity_decisions_total", "reason", (labels) => labels.decision !== "allow"),
    ...scrape.by("adstate_identity_mints_total", "outcome", (labels) => labels.outcome !== "minted"),
  ];
  const rows = reasons.filter(([, count]) => count > 0).sort((a, b) => b[1] - a[1]).map(([reason, count]) => [reason, formatNumber(count)]);
  return panel("Why readers got no ID, since start-up", table(["Reason", "Requests"], rows));
};

const cachePanels = [
  ratePanel("Responses a second", "adstate_http_responses_total", "class"),
  latencyPanel(),
  ratePanel("Reads a second: hits and why they miss", "adstate_cache_reads_total", "outcome"),
  ratePanel("Writes a second", "adstate_cache_writes_total", "outcome"),
  roomPanel,
  storePanel,
];
const identityPanels = [
  ratePanel("Partner ID syncs a second", "adstate_eid_sync_total", "outcome"),
  ratePanel("Consent decisions a second", "adstate_identity_decisions_total", "decision"),
  noIdPanel,
];

function summarise(before: Scrape, after: Scrape): string {
  const cores = rates(before, after, (scrape) => scrape.by("process_cpu_seconds_total", "")).get("") ?? 0;
  const since = new Date(1000 * after.value("process_start_time_seconds")).toLocaleString();
  return `Up since ${since} · ${cores.toFixed(2)} cores · ${formatBytes(after.value("process_resident_memory_bytes"))} resident`;
}

function show(id: string, ...content: (Node | string)[]): void {
  document.getElementById(id)?.replaceChildren(...content);
}

async function poll(before?: Scrape): Promise<void> {
  let after: Scrape | undefined;
  try {
    const response = await fetch("metrics");
    if (!response.ok) throw new Error(response.statusText);
    after = new Scrape(await response.text());
  } catch {
    show("summary", alarm("The server is not answering. These figures are old."));
  }
  if (before && after) {
    const hasIdentity = after.all("adstate_identity_decisions_total").length > 0;
    show("summary", summarise(before, after));
    show("panels", ...[...cachePanels, ...(hasIdentity ? identityPanels : [])].map((draw) => draw(before, after)));
  }
  setTimeout(() => void poll(after), !before && after ? POLL_MILLIS / 4 : POLL_MILLIS);
}

void poll();
