#pragma once

#include <vector>

#include "store/memory/codec.h"

namespace adstate::store::memory {

// Compresses a creative to references into a dictionary and into itself, with its identifiers in between.
//
// LZ4 does the same, but looks for four-byte matches at every byte, through a table too small for the
// templates of many bidders. A creative is mostly long phrases, so this looks for twelve bytes at every
// fourth, and has a fixed format that decodes with few branches. At the same ratio it takes about 60% of
// LZ4's time to compress, and a third to expand.
//
// The result is a series of steps. Each is a little-endian 32-bit word, and then its literal bytes:
//
//   bits 0-5    how many literal bytes to copy out
//   bits 6-13   the length of the phrase that follows them
//   bits 14-31  its source: below 65,536, a distance back in the value; else 65,536 + an offset in the
//   dictionary
//
// With a phrase length of 0, the source is the number of literal bytes instead. Snapshots hold this format.
class PhraseCodec final : public Codec {
 public:
  explicit PhraseCodec(const Recipe& recipe);

 private:
  std::size_t encode(std::string_view value, std::span<char> out) const override;
  bool decode(std::string_view stored, std::span<char> out) const override;

  std::string_view dictionary_;
  std::vector<std::uint32_t> offsets_;  // In the dictionary, by the hash of the bytes there.
};

}  // namespace adstate::store::memory
