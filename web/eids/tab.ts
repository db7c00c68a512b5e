// Applies this tab's own changes to the shared set. Prebid.js keeps the IDs that it read when the page loaded,
// so a value that differs from the shared one is news only if it changed here.

import type { Eid } from "./prebid";
import { keyOf, type Marks, markOf, readShared, writeShared } from "./shared";

const MAX_STAMP_LEAD_MS = 5 * 60 * 1000; // The server ignores a stamp that is further ahead.

export interface Reconciled {
  eids: Eid[]; // The sources that this page has, each with the browser's newest value.
  eidsAt?: number; // Absent while a change waits for the server's clock.
  changed: boolean;
}

const atLoad = readShared().marks;
const lastSeen: Marks = new Map(); // Also of sources that have since gone from this page.
let held = new Set<string>();

function isOwnChange(key: string, mark: string, shared: Marks): boolean {
  // A first sighting may be older than what another tab has written since this page loaded.
  if (!lastSeen.has(key)) return shared.get(key) === atLoad.get(key);
  const hasReturned = !held.has(key) && !shared.has(key);
  return lastSeen.get(key) !== mark || hasReturned;
}

// Call when Prebid.js has finished and has no ID at all, as after an opt-out. The next reconcile() then drops
// the IDs of earlier pages, which the server would otherwise fall back on.
export function disownEarlierIds(): void {
  for (const [key, mark] of atLoad) {
    if (lastSeen.has(key)) continue;
    lastSeen.set(key, mark);
    held.add(key);
  }
}

// `now` is by the server's clock. Without it nothing is written.
export function reconcile(mine: Eid[], now?: number): Reconciled {
  const shared = readShared();
  const marks = new Map(shared.marks);
  const current: Marks = new Map(mine.map((eid) => [keyOf(eid), markOf(eid)]));
  let changed = false;
  for (const [key, mark] of current) {
    if (marks.get(key) === mark || !isOwnChange(key, mark, shared.marks)) continue;
    marks.delete(key); // To the end, where it is kept longest.
    marks.set(key, mark);
    changed = true;
  }
  for (const key of held) {
    if (!current.has(key) && marks.get(key) === lastSeen.get(key) && marks.delete(key)) changed = true;
  }

  const newest = firstOfEachSource([...mine, ...shared.eids].filter((eid) => marks.get(keyOf(eid)) === markOf(eid)));
  const eids = newest.filter((eid) => current.has(keyOf(eid)));
  let stamp = shared.stamp;
  if (changed) {
    if (now === undefined) return { eids, changed };
    stamp = stamp > now + MAX_STAMP_LEAD_MS ? now : Math.max(now, stamp + 1);
    writeShared({ eids: newest, marks, stamp });
  }
  for (const [key, mark] of current) lastSeen.set(key, mark);
  held = new Set(current.keys());
  return { eids, eidsAt: stamp || undefined, changed };
}

function firstOfEachSource(eids: Eid[]): Eid[] {
  return eids.filter((eid, index) => eids.findIndex((other) => other.source === eid.source) === index);
}
