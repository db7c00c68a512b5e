import type { Eid, Uid } from "./prebid";

export const MAX_SOURCES = 64; // The server reads no more.

function objectsIn(list: unknown): Record<string, unknown>[] {
  return Array.isArray(list) ? list.filter(isObject) : [];
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function cleanUid({ id, atype, ext }: Record<string, unknown>): Uid[] {
  if (typeof id !== "string" || !id) return [];
  const isInt32 = typeof atype === "number" && atype >= 0 && (atype | 0) === atype;
  return [{ id, atype: isInt32 ? atype : undefined, ext: isObject(ext) ? ext : undefined }];
}

// One entry a source, holding only what the server accepts: one bad field makes it discard a whole cookie.
export function cleanEids(list: unknown): Eid[] {
  const bySource = new Map<string, Uid[]>();
  for (const { source, uids } of objectsIn(list)) {
    const valid = objectsIn(uids).flatMap(cleanUid);
    if (typeof source === "string" && source && valid.length) {
      bySource.set(source, [...(bySource.get(source) ?? []), ...valid]);
    }
  }
  return [...bySource].slice(0, MAX_SOURCES).map(([source, uids]) => ({ source, uids }));
}
