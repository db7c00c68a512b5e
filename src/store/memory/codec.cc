#include "store/memory/codec.h"

#include <lz4.h>
#include <zstd.h>

namespace adstate::store::memory {
namespace {

constexpr std::size_t kMinCompressedValueBytes = 64;
// Level 5 saves another 8% of a creative for three times the CPU.
constexpr int kZstdLevel = 3;

class Lz4Codec final : public Codec {
 public:
  explicit Lz4Codec(const Recipe& recipe) : Codec(recipe), dictionary_(this->recipe().dictionary) {
    LZ4_loadDict(&primed_, dictionary_.data(), static_cast<int>(dictionary_.size()));
  }

 private:
  std::size_t encode(std::string_view value, std::span<char> out) const override {
    if (dictionary_.empty())
      return LZ4_compress_default(value.data(), out.data(), static_cast<int>(value.size()),
                                  static_cast<int>(out.size()));
    LZ4_stream_t stream = primed_;  // A copy costs far less than indexing the dictionary again.
    return LZ4_compress_fast_continue(&stream, value.data(), out.data(), static_cast<int>(value.size()),
                                      static_cast<int>(out.size()), 1);
  }

  bool decode(std::string_view stored, std::span<char> out) const override {
    return LZ4_decompress_safe_usingDict(
               stored.data(), out.data(), static_cast<int>(stored.size()), static_cast<int>(out.size()),
               dictionary_.data(), static_cast<int>(dictionary_.size())) == static_cast<int>(out.size());
  }

  std::string_view dictionary_;
  LZ4_stream_t primed_{};
};

template <class T>
using ZstdOwned = std::unique_ptr<T, std::size_t (*)(T*)>;

class ZstdCodec final : public Codec {
 public:
  explicit ZstdCodec(const Recipe& recipe)
      : Codec(recipe),
        encoding_(ZSTD_createCDict(recipe.dictionary.data(), recipe.dictionary.size(), kZstdLevel),
                  ZSTD_freeCDict),
        decoding_(ZSTD_createDDict(recipe.dictionary.data(), recipe.dictionary.size()), ZSTD_freeDDict) {}

  bool valid() const { return encoding_ && decoding_; }

 private:
  std::size_t encode(std::string_view value, std::span<char> out) const override {
    thread_local const ZstdOwned<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
    ZSTD_CCtx_reset(context.get(), ZSTD_reset_session_only);  // A result that did not fit leaves one open.
    // The record says both already.
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_contentSizeFlag, 0);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_dictIDFlag, 0);
    ZSTD_CCtx_refCDict(context.get(), encoding_.get());
    const std::size_t size =
        ZSTD_compress2(context.get(), out.data(), out.size(), value.data(), value.size());
    return ZSTD_isError(size) != 0 ? 0 : size;
  }

  bool decode(std::string_view stored, std::span<char> out) const override {
    thread_local const ZstdOwned<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    return ZSTD_decompress_usingDDict(context.get(), out.data(), out.size(), stored.data(), stored.size(),
                                      decoding_.get()) == out.size();
  }

  ZstdOwned<ZSTD_CDict> encoding_;
  ZstdOwned<ZSTD_DDict> decoding_;
};

}  // namespace

std::shared_ptr<const Codec> Codec::make(const Recipe& recipe) {
  if (recipe.dictionary.size() > max_dictionary_bytes(recipe.compression)) return nullptr;
  if (recipe.compression == Compression::kFast) return std::make_shared<Lz4Codec>(recipe);
  if (recipe.compression != Compression::kZstd) return nullptr;
  auto codec = std::make_shared<ZstdCodec>(recipe);
  return codec->valid() ? codec : nullptr;
}

std::optional<std::string_view> Codec::compress(std::string_view value, std::string& buffer) const {
  if (value.size() < kMinCompressedValueBytes) return std::nullopt;
  if (buffer.size() < value.size()) buffer.resize(value.size());
  const std::size_t size = encode(value, {buffer.data(), value.size()});
  if (size == 0 || size > value.size() - value.size() / 16) return std::nullopt;
  return std::string_view(buffer.data(), size);
}

std::optional<std::string> Codec::expand(std::string_view stored, std::size_t value_bytes) const {
  std::string value(value_bytes, '\0');
  if (!decode(stored, value)) return std::nullopt;
  return value;
}

}  // namespace adstate::store::memory
