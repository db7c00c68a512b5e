#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace adstate::store::memory {

// A key as it is stored. Most are lower-case UUIDs, which pack into 16 bytes; any other is a view of its
// text.
class Key {
 public:
  static constexpr std::size_t kPackedBytes = 16;

  explicit Key(std::string_view text);
  // From what bytes() and packed() gave.
  Key(std::string_view bytes, bool packed);
  Key(const Key&) = delete;

  std::string_view bytes() const { return bytes_; }
  bool packed() const { return packed_; }
  // Keyed with a secret of this process, so that callers cannot aim their keys at one shard or page.
  std::uint64_t hash() const { return hash_; }
  // For the index: never 0.
  std::uint32_t tag() const { return std::max<std::uint32_t>(static_cast<std::uint32_t>(hash_), 1); }

 private:
  std::array<char, kPackedBytes> uuid_;
  bool packed_;
  std::string_view bytes_;
  std::uint64_t hash_;
};

}  // namespace adstate::store::memory
