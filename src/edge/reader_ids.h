#pragma once

#include "edge/visit.h"

// What a request does to its reader's ID. Await each before the response begins: it may change the cookie.
namespace adstate::edge {

// Whether the request has an ID and signals that withdraw it. Without both it looks nothing up.
bool withdraws_id(const Visit& visit);

// Tombstones the record and expires the cookie.
Task<> withdraw_id(Visit& visit);

// Decides, counts the decision, and carries out a withdrawal.
Task<consent::Verdict> apply_consent(Visit& visit, const geo::Location& location, consent::Signals body = {});

// A navigation: consent, then a sync of the reader's ID or a new one.
Task<> greet_reader(Visit& visit);

identity::BrowserIds browser_ids(const Visit& visit);

// Saves the browser's IDs and starts pull sync, with consent already given. A tombstoned cookie is expired.
Task<identity::Reading> sync_ids(Visit& visit, const identity::EcId& id, const identity::BrowserIds& ids,
                                 identity::SyncSource source);

// One read. A tombstoned cookie is expired.
Task<identity::Reading> read_record(Visit& visit, const identity::EcId& id);

}  // namespace adstate::edge
