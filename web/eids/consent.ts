// The page's consent strings, for consent platforms that keep no cookie.

import { writeCookie } from "./cookies";
import type { BidderRequest } from "./prebid";

const COOKIES = { tcf: "euconsent-v2", gpp: "__gpp", gppSid: "__gpp_sid", usPrivacy: "us_privacy" };
const COOKIE_DAYS = 390;
const MAX_COOKIE_CHARACTERS = 4000;

type Name = keyof typeof COOKIES;
export type Consent = Partial<Record<Name, string>>;

interface TcData {
  eventStatus?: string;
  gdprApplies?: boolean;
  tcString?: string;
}

interface GppEvent {
  pingData?: {
    signalStatus?: string;
    cmpDisplayStatus?: string;
    gppString?: string;
    applicableSections?: number[];
  };
}

declare global {
  interface Window {
    __tcfapi?: (command: string, version: number, callback: (data?: TcData | null) => void) => void;
    __gpp?: (command: string, callback: (event?: GppEvent | null) => void) => void;
    __uspapi?: (command: string, version: number, callback: (data?: { uspString?: string } | null) => void) => void;
  }
}

// `byReader` tells a choice from a string that was merely loaded.
export type OnChange = (byReader: boolean) => void;

export function watchConsent(keepCookies: boolean, onChange: OnChange) {
  const fromPage: Consent = {};
  let fromPrebid: Consent = {};
  let listensToTcf = false;
  let listensToGpp = false;
  let gppDialogWasShown = false;

  const current = (): Consent => ({ ...fromPrebid, ...fromPage });

  // Writes only what changed in this tab, so that an old tab cannot undo a choice made in another.
  function updateCookies(before: Consent): void {
    if (!keepCookies) return;
    for (const [name, text = ""] of Object.entries(current()) as [Name, string | undefined][]) {
      // A browser ignores a cookie that is too long, which would leave the previous choice standing.
      const value = text.length > MAX_COOKIE_CHARACTERS ? "" : text;
      if (text !== (before[name] ?? "")) writeCookie(COOKIES[name], value, COOKIE_DAYS);
    }
  }

  function note(consent: Consent, byReader: boolean): void {
    const names = (Object.keys(consent) as Name[]).filter((name) => consent[name] !== fromPage[name]);
    if (!names.length) return;
    const replaces = names.some((name) => fromPage[name] !== undefined);
    const before = current();
    Object.assign(fromPage, consent);
    updateCookies(before);
    onChange(byReader || replaces);
  }

  function onTcf(data?: TcData | null): void {
    const byReader = data?.eventStatus === "useractioncomplete";
    // While its dialog is open, a platform may report a string that refuses everything.
    if (byReader || data?.eventStatus === "tcloaded") {
      note({ tcf: data.gdprApplies === false ? "" : (data.tcString ?? "") }, byReader);
    }
  }

  function onGpp(event?: GppEvent | null): void {
    const ping = event?.pingData;
    if (ping?.cmpDisplayStatus === "visible") gppDialogWasShown = true;
    if (ping?.signalStatus === "ready") {
      note({ gpp: ping.gppString ?? "", gppSid: ping.applicableSections?.join() ?? "" }, gppDialogWasShown);
    }
  }

  // A platform may load at any time, and US Privacy has no events, so this is called again and again.
  function poll(): void {
    try {
      if (window.__tcfapi && !listensToTcf) {
        listensToTcf = true;
        window.__tcfapi("addEventListener", 2, onTcf);
      }
      if (window.__gpp && !listensToGpp) {
        listensToGpp = true;
        window.__gpp("addEventListener", onGpp);
      }
      window.__uspapi?.("getUSPData", 1, (data) => {
        if (data?.uspString) note({ usPrivacy: data.uspString }, false);
      });
    } catch {
      // A broken platform must not cost the page its auction. The server then goes by the cookies.
    }
  }

  // Prebid.js also reaches platforms in other frames, and takes strings from its own configuration.
  function adopt({ gdprConsent, gppConsent, uspConsent }: BidderRequest): void {
    const before = current();
    fromPrebid = {
      tcf: gdprConsent?.gdprApplies === false ? undefined : gdprConsent?.consentString,
      gpp: gppConsent?.gppString,
      gppSid: gppConsent?.applicableSections?.join(),
      usPrivacy: uspConsent,
    };
    updateCookies(before);
  }

  return { poll, adopt, current };
}
