// The first half of the input is a dictionary. The second is a value, which must come back, and then a stored
// form.
#include "base/check.h"
#include "store/memory/codec.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace adstate::store::memory;
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const auto codec =
      Codec::make({.compression = Compression::kFast, .dictionary = std::string(input.substr(0, size / 2))});
  if (!codec) return 0;
  const std::string_view value = input.substr(size / 2);
  std::string buffer;
  if (const auto compressed = codec->compress(value, buffer)) {
    std::string stored(*compressed);
    adstate::check(codec->expand(stored, value.size()) == value, "a value came back changed");
  }
  std::string stored(value);
  codec->expand(stored, size);
  return 0;
}
