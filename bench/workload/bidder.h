#pragma once

#include <string>
#include <vector>

#include "workload/dice.h"

namespace adstate::workload {

// Templates mark a field with "$" and one of these letters.
enum Field : char {
  // New in each document, and repeated within it.
  kAuctionId = 'A',  // A UUID.
  kBidId = 'B',      // Hexadecimal.
  kToken = 'C',      // Base64, as of an encrypted payload.
  kTime = 'D',
  kPrice = 'E',
  // The same for every document of one campaign or site.
  kCampaignId = 'F',
  kAssetId = 'G',
  kTitle = 'H',
  kAdvertiser = 'I',
  kSite = 'J',
  // New at each use.
  kSignature = 'K',
  kCacheBuster = 'L',
};

// Fixed text, and then as many elements as the wanted size has room for, taken in order and round again.
struct Part {
  std::string opening;
  std::vector<std::string> elements;
  std::size_t percent = 0;  // Its share of the room.
};
using Layout = std::vector<Part>;

struct Bidder {
  std::size_t token_chars;
  Layout wrapper_vast;
  Layout inline_vast;
  Layout bid;
};

Bidder invent_bidder(Dice& dice, std::uint64_t market);

}  // namespace adstate::workload
