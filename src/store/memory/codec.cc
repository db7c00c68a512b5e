#include "store/memory/codec.h"

#include <lz4.h>
#include <zstd.h>

#include <array>
#include <atomic>

namespace adstate::store::memory {
namespace {

constexpr std::size_t kMinCompressedValueBytes = 64;
// This setting is for memory: level 3 takes under half the CPU, but a tenth more room.
constexpr int kZstdLevel = 4;

// A larger value mostly repeats itself, and so gains little from a window.
constexpr std::size_t kMaxWindowValueBytes = 32 * 1024;
constexpr std::size_t kMaxThreadsWithWindows = 512;
constexpr std::size_t kWindowSlackBytes =
    64;  // LZ4 leaves its fast loop this far from the end of its output.

std::size_t thread_number() {
  static std::atomic<std::size_t> threads;
  thread_local const std::size_t number = threads++;
  return number;
}

class Lz4Codec final : public Codec {
 public:
  explicit Lz4Codec(const Recipe& recipe) : Codec(recipe), shared_(this->recipe().dictionary) {}

  std::optional<std::string> expand(std::string_view stored, std::size_t value_bytes) const override {
    if (Window* window = window_for(value_bytes)) {
      if (window->dictionary.decode(stored, window->room()) != value_bytes) return std::nullopt;
      return std::string(window->room().data(), value_bytes);
    }
    std::string value(value_bytes, '\0');
    if (shared_.decode(stored, value) != value_bytes) return std::nullopt;
    return value;
  }

 private:
  struct Dictionary {
    explicit Dictionary(std::string_view at) : bytes(at) {
      LZ4_loadDict(&primed, bytes.data(), static_cast<int>(bytes.size()));
    }

    std::size_t encode(std::string_view value, std::span<char> out) const {
      LZ4_stream_t stream = primed;  // A copy costs far less than indexing the dictionary again.
      return LZ4_compress_fast_continue(&stream, value.data(), out.data(), static_cast<int>(value.size()),
                                        static_cast<int>(out.size()), 1);
    }

    std::optional<std::size_t> decode(std::string_view stored, std::span<char> out) const {
      const int size = LZ4_decompress_safe_usingDict(
          stored.data(), out.data(), static_cast<int>(stored.size()), static_cast<int>(out.size()),
          bytes.data(), static_cast<int>(bytes.size()));
      return size < 0 ? std::nullopt : std::optional<std::size_t>(size);
    }

    std::string_view bytes;
    LZ4_stream_t primed{};
  };

  // A copy of the dictionary with room for a value straight after it, where LZ4 is faster both ways. The
  // format is the same.
  struct Window {
    explicit Window(std::string_view original)
        : memory(std::string(original).append(kMaxWindowValueBytes + kWindowSlackBytes, '\0')),
          dictionary({memory.data(), original.size()}) {}

    std::span<char> room() { return std::span(memory).subspan(dictionary.bytes.size()); }

    std::string memory;
    Dictionary dictionary;
  };

  Window* window_for(std::size_t value_bytes) const {
    const std::size_t thread = thread_number();
    if (shared_.bytes.empty() || value_bytes > kMaxWindowValueBytes || thread >= windows_.size())
      return nullptr;
    if (!windows_[thread]) windows_[thread] = std::make_unique<Window>(shared_.bytes);
    return windows_[thread].get();
  }

  std::size_t encode(std::string_view value, std::span<char> out) const override {
    if (Window* window = window_for(value.size())) {
      char* const copy = window->room().data();
      return window->dictionary.encode({copy, value.copy(copy, value.size())}, out);
    }
    if (!shared_.bytes.empty()) return shared_.encode(value, out);
    return LZ4_compress_default(value.data(), out.data(), static_cast<int>(value.size()),
                                static_cast<int>(out.size()));
  }

  Dictionary shared_;
  // Each is one thread's. They are kept here so that no copy of a dictionary outlives it.
  mutable std::array<std::unique_ptr<Window>, kMaxThreadsWithWindows> windows_;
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

  std::optional<std::string> expand(std::string_view stored, std::size_t value_bytes) const override {
    thread_local const ZstdOwned<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    std::string value(value_bytes, '\0');
    const std::size_t size = ZSTD_decompress_usingDDict(context.get(), value.data(), value.size(),
                                                        stored.data(), stored.size(), decoding_.get());
    if (size != value_bytes) return std::nullopt;
    return value;
  }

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

}  // namespace adstate::store::memory
