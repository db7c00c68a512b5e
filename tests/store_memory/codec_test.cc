#include "store/memory/codec.h"

#include <gtest/gtest.h>

#include "crypto/random.h"
#include "workload/workload.h"

namespace adstate::store::memory {
namespace {

std::string step(std::uint32_t literals, std::uint32_t length, std::uint32_t source) {
  const std::uint32_t word = literals | length << 6 | source << 14;
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

TEST(Codec, GivesBackWhatItWasGiven) {
  workload::Generator generator(1);
  std::string dictionary;
  while (dictionary.size() < kMaxDictionaryBytes) dictionary += generator.realistic().text;
  dictionary.resize(kMaxDictionaryBytes);
  std::vector<std::string> values = {std::string(100'000, 'a'), dictionary, generator.vast(200'000),
                                     crypto::random_bytes(300'000) + generator.bid(300'000)};
  for (std::size_t bytes = 200; bytes < 400; ++bytes)
    values.push_back(dictionary.substr(0, bytes).append(bytes, '='));
  for (int i = 0; i < 100; ++i) values.push_back(generator.vast(2000 + 50 * i));

  for (const Compression compression : {Compression::kFast, Compression::kZstd}) {
    for (const std::string& known : {std::string(), dictionary}) {
      const auto codec = Codec::make({.compression = compression, .dictionary = known});
      std::string buffer;
      for (const std::string& value : values) {
        EXPECT_FALSE(codec->compress(crypto::random_bytes(value.size()), buffer));
        std::string stored(codec->compress(value, buffer).value());
        ASSERT_TRUE(codec->expand(stored, value.size()) == value) << value.size();
      }
    }
  }
}

TEST(Codec, ThePhraseFormatIsAsDescribedAndCheckedAtEachBound) {
  const auto codec =
      Codec::make({.compression = Compression::kFast, .dictionary = "0123456789" + std::string(64, '.')});
  const struct {
    std::string stored;
    std::size_t value_bytes;
    std::optional<std::string> value;
  } cases[] = {
      {step(0, 0, 3) + "abc", 3, "abc"},
      {step(2, 5, 2) + "ab", 7, "abababa"},
      {step(1, 3, 65536 + 7) + "a", 4, "a789"},
      {step(1, 4, 65536 + 7) + "a", 5, {}},  // Past the dictionary.
      {step(2, 2, 3) + "ab", 4, {}},         // Before the value.
      {step(2, 2, 0) + "ab", 4, {}},
      {step(0, 0, 4) + "abc", 4, {}},
      {step(0, 0, 3) + "abc", 2, {}},
      {step(0, 0, 3) + "abc", 4, {}},
      {step(0, 0, 3) + "abcd", 3, {}},
  };
  for (auto [stored, value_bytes, value] : cases) EXPECT_EQ(codec->expand(stored, value_bytes), value);
}

}  // namespace
}  // namespace adstate::store::memory
