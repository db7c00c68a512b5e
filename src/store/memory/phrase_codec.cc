#include "store/memory/phrase_codec.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace adstate::store::memory {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kMaxStepLiterals = 63;
constexpr std::size_t kMaxPhraseBytes = 255;
constexpr std::size_t kMaxSource = (1 << 18) - 1;
constexpr std::size_t kDictionarySource = 1 << 16;
static_assert(kDictionarySource + kMaxDictionaryBytes - 1 == kMaxSource);

// Copying a fixed size, and more than is needed, is a few instructions and no branch.
constexpr std::size_t kChunkBytes = 64;

constexpr std::size_t kHashedBytes = 12;
constexpr std::size_t kStride = 4;
constexpr std::size_t kLookaheadBytes = kHashedBytes + kStride;
constexpr int kDictionaryHashBits = 15;
constexpr int kRecentHashBits = 11;
// Literals longer than an identifier are probably noise, which is crossed in growing strides.
constexpr std::size_t kLongestIdentifier = 256;
constexpr std::size_t kMaxStride = 256;

template <class Word = std::uint64_t>
Word load(const char* bytes) {
  Word word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

std::uint64_t hash_at(const char* bytes) {
  return load(bytes) * 0x9e3779b97f4a7c15 + load(bytes + kHashedBytes - 8) * 0xbf58476d1ce4e5b9;
}

std::size_t common_prefix(const char* a, const char* b, std::size_t limit) {
  std::size_t length = 0;
  for (; length + 16 <= limit; length += 16) {
    const std::uint64_t first = load(a + length) ^ load(b + length);
    const std::uint64_t second = load(a + length + 8) ^ load(b + length + 8);
    if ((first | second) != 0)
      return length + (first != 0 ? std::countr_zero(first) : 64 + std::countr_zero(second)) / 8;
  }
  while (length < limit && a[length] == b[length]) ++length;
  return length;
}

// Up to eight. The stride may have stepped over the start of a phrase.
std::size_t common_bytes_before(const char* a, const char* b) {
  return std::countl_zero(load(a - 8) ^ load(b - 8)) / 8;
}

// The result is never more than one word longer than the value, or one for each 256 KiB of it, since a
// phrase is at least two words long.
class StepWriter {
 public:
  StepWriter(std::string_view value, char* out) : value_(value), out_(out) {}

  std::size_t covered() const { return covered_; }
  const char* end() const { return out_; }

  void add_literals_until(std::size_t position) {
    while (covered_ < position) {
      const std::size_t count = std::min(position - covered_, kMaxSource);
      add_word(0, 0, count);
      out_ = std::copy_n(&value_[covered_], count, out_);
      covered_ += count;
    }
  }

  void add_phrase(std::size_t position, std::size_t length, std::size_t source) {
    if (position - covered_ > kMaxStepLiterals) add_literals_until(position);
    const std::size_t literals = position - covered_;
    add_word(literals, length, source);
    if (covered_ + kChunkBytes <= value_.size()) {
      std::memcpy(out_, &value_[covered_], kChunkBytes);
    } else {
      std::memcpy(out_, &value_[covered_], literals);
    }
    out_ += literals;
    covered_ = position + length;
  }

 private:
  void add_word(std::size_t literals, std::size_t length, std::size_t source) {
    const auto word = static_cast<std::uint32_t>(literals | length << 6 | source << 14);
    std::memcpy(out_, &word, sizeof word);
    out_ += sizeof word;
  }

  std::string_view value_;
  char* out_;
  std::size_t covered_ = 0;
};

}  // namespace

PhraseCodec::PhraseCodec(const Recipe& recipe) : Codec(recipe), offsets_(1 << kDictionaryHashBits) {
  // The end serves as the slack that reading in chunks needs.
  dictionary_ = this->recipe().dictionary;
  dictionary_.remove_suffix(std::min(dictionary_.size(), kChunkBytes));
  for (std::size_t offset = 0; offset + kHashedBytes <= dictionary_.size(); ++offset) {
    offsets_[hash_at(&dictionary_[offset]) >> (64 - kDictionaryHashBits)] = offset;
  }
}

std::size_t PhraseCodec::encode(std::string_view value, std::span<char> out) const {
  const std::string_view dictionary = dictionary_;
  if (dictionary.size() < kHashedBytes) return 0;
  const std::uint32_t* offsets = offsets_.data();
  std::array<std::uint16_t, 1 << kRecentHashBits> recent{};  // The low bits of positions in the value.
  StepWriter writer(value, out.data());

  for (std::size_t position = 0; position + kLookaheadBytes <= value.size();) {
    const char* here = &value[position];
    const std::uint64_t hash = hash_at(here);
    const auto low_bits = static_cast<std::uint16_t>(position);
    const std::size_t distance = static_cast<std::uint16_t>(
        low_bits - std::exchange(recent[hash >> (64 - kRecentHashBits)], low_bits));
    const std::size_t offset = offsets[hash >> (64 - kDictionaryHashBits)];
    const bool in_value = load(here - distance) == load(here) && distance != 0;
    const bool in_dictionary = load(&dictionary[offset]) == load(here);
    const std::size_t literals = position - writer.covered();

    if (!in_value && !in_dictionary) {
      if (literals > kLongestIdentifier) {
        position += std::min(literals / 16, kMaxStride);
        continue;
      }
      // A repeat of these bytes may be met at any alignment.
      for (std::size_t i = 1; i < kStride; ++i)
        recent[hash_at(here + i) >> (64 - kRecentHashBits)] = position + i;
      position += kStride;
      continue;
    }

    const std::size_t limit = std::min(value.size() - position, kMaxPhraseBytes - 8);
    const std::size_t own_length = in_value ? common_prefix(here, here - distance, limit) : 0;
    const std::size_t known_length =
        in_dictionary ? common_prefix(here, &dictionary[offset], std::min(limit, dictionary.size() - offset))
                      : 0;
    const bool own = own_length >= known_length;
    const std::size_t length = own ? own_length : known_length;
    const bool can_look_back = std::min(position, own ? position - distance : offset) >= 8;
    const std::size_t back =
        can_look_back
            ? std::min(literals, common_bytes_before(here, own ? here - distance : &dictionary[offset]))
            : 0;
    writer.add_phrase(position - back, length + back, own ? distance : kDictionarySource + offset - back);
    position += length;
  }
  writer.add_literals_until(value.size());
  const auto size = static_cast<std::size_t>(writer.end() - out.data());
  return size <= out.size() ? size : 0;
}

bool PhraseCodec::decode(std::string_view stored, std::span<char> out) const {
  const std::string_view dictionary = dictionary_;
  std::size_t done = 0;
  while (stored.size() >= sizeof(std::uint32_t)) {
    const auto word = load<std::uint32_t>(stored.data());  // NOLINT(*-stringview-data-usage)
    stored.remove_prefix(sizeof word);
    const std::size_t length = word >> 6 & kMaxPhraseBytes;
    const std::size_t source = word >> 14;
    const std::size_t literals = length == 0 ? source : word & kMaxStepLiterals;
    if (literals > stored.size() || literals + length > out.size() - done) return false;
    if (length == 0) {
      std::memcpy(out.data() + done, stored.data(), literals);
    } else {
      std::memcpy(out.data() + done, stored.data(), kChunkBytes);
    }
    stored.remove_prefix(literals);
    done += literals;
    if (length == 0) continue;

    const bool own = source < kDictionarySource;
    const std::size_t start = own ? done - source : source - kDictionarySource;
    if (own ? start >= done : start + length > dictionary.size()) return false;
    const char* from = (own ? out.data() : dictionary.data()) + start;
    char* to = out.data() + done;
    if (source < length) {  // The phrase runs into itself.
      for (std::size_t i = 0; i < length; ++i) to[i] = from[i];
    } else {
      for (std::size_t i = 0; i < length; i += kChunkBytes) std::memmove(to + i, from + i, kChunkBytes);
    }
    done += length;
  }
  return stored.empty() && done == out.size();
}

}  // namespace adstate::store::memory
