// Go Prebid Cache's format: under the bare key, the word "xml" or "json" and then the value, the whole
// optionally as one raw Snappy block.
#include <snappy.h>

#include "store/remote/codec.h"

namespace adstate::store::remote {
namespace {

constexpr std::string_view kGoXmlWord = "xml";
constexpr std::string_view kGoJsonWord = "json";

class GoCodec : public Codec {
 public:
  GoCodec(KeyRule keys, bool snappy) : keys_(keys), snappy_(snappy) {}

  std::optional<std::string> stored_key(std::string_view key) const override {
    return allows_bare(keys_, key) ? std::optional(std::string(key)) : std::nullopt;
  }

  Result<std::string> encode(const Write& write, Version /*version*/, WallTime /*now*/) override {
    if (write.kind != Kind::kXml && write.kind != Kind::kJson) return tl::unexpected(Error::kUnsupported);
    std::string plain;
    plain.reserve(kGoJsonWord.size() + write.value.size());
    plain.append(write.kind == Kind::kXml ? kGoXmlWord : kGoJsonWord).append(write.value);
    if (!snappy_) return plain;
    std::string bytes;
    snappy::Compress(plain.data(), plain.size(), &bytes);
    return bytes;
  }

  Result<Lookup> decode(std::string_view bytes) override {
    Entry entry;
    if (std::size_t size = 0; !snappy_) {
      entry.value = bytes;
    } else if (!snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size) ||
               size > kMaxValueBytes + kGoJsonWord.size() ||
               !snappy::Uncompress(bytes.data(), bytes.size(), &entry.value)) {
      return tl::unexpected(Error::kCorrupt);
    }
    const bool xml = entry.value.starts_with(kGoXmlWord);
    if (!xml && !entry.value.starts_with(kGoJsonWord)) return tl::unexpected(Error::kCorrupt);
    entry.kind = xml ? Kind::kXml : Kind::kJson;
    entry.value.erase(0, xml ? kGoXmlWord.size() : kGoJsonWord.size());
    return Lookup{std::move(entry)};
  }

 private:
  KeyRule keys_;
  bool snappy_;
};

}  // namespace

std::unique_ptr<Codec> go_codec(KeyRule keys, bool snappy) { return std::make_unique<GoCodec>(keys, snappy); }

}  // namespace adstate::store::remote
