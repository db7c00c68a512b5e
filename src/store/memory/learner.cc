#include "store/memory/learner.h"

// For the trainer that takes its parameters. The one that searches for them takes ten times as long.
#define ZDICT_STATIC_LINKING_ONLY
#include <zdict.h>

namespace adstate::store::memory {
namespace {

constexpr std::size_t kMaxSampleBytes = 8 * 1024;
constexpr std::size_t kMinSampleBytes = 128;
constexpr std::size_t kEnoughSampleBytes = 2 << 20;
constexpr std::size_t kFewestSampleBytes = 256 * 1024;  // What light traffic must reach.
constexpr Seconds kRestBetweenRounds{60};
constexpr std::size_t kMinGainPercent = 5;

constexpr std::chrono::hours kMaxSampleAge{1};
constexpr std::chrono::hours kRenewAfter{4};
constexpr std::chrono::hours kRetireAfter{8};
constexpr std::chrono::hours kMaxTtlWithDictionary{12};
// The memory of an expired entry can be held for another eighth of its TTL.
static_assert(kMaxSampleAge + kRetireAfter + kMaxTtlWithDictionary * 9 / 8 < std::chrono::days(1));

// Empty if there is nothing to learn.
std::string train(const char* samples, std::span<const std::size_t> sizes, std::size_t max_bytes) {
  ZDICT_fastCover_params_t parameters{};
  parameters.k = 1000;  // The bytes of each excerpt.
  parameters.d = 8;     // The bytes of the strings that are counted.
  parameters.f = 18;    // The bits of their hash.
  std::string dictionary(max_bytes, '\0');
  const std::size_t size =
      ZDICT_trainFromBuffer_fastCover(dictionary.data(), dictionary.size(), samples, sizes.data(),
                                      static_cast<unsigned>(sizes.size()), parameters);
  dictionary.resize(ZDICT_isError(size) != 0 ? 0 : size);
  return dictionary;
}

std::size_t stored_size(const Codec& codec, std::span<const std::string_view> values) {
  std::string buffer;
  std::size_t total = 0;
  for (const std::string_view value : values) total += codec.compress(value, buffer).value_or(value).size();
  return total;
}

}  // namespace

Learner::Learner(Compression compression, bool learns)
    : compression_(compression),
      learns_(learns),
      plain_(Codec::make({.compression = compression})),
      sampling_(learns) {}

std::shared_ptr<Learner::Seat> Learner::new_seat() {
  const std::lock_guard lock(mutex_);
  auto seat = std::make_shared<Seat>();
  seat->current = current_;
  std::erase_if(seats_, [](const auto& other) { return other.expired(); });
  seats_.push_back(seat);
  return seat;
}

const std::shared_ptr<const Codec>& Learner::codec_for(const Seat& seat, Millis ttl) const {
  return seat.current && ttl <= kMaxTtlWithDictionary ? seat.current : plain_;
}

void Learner::offer(const Write& write, WallTime now) {
  if (!write.generated_key || !sampling_.load(std::memory_order_relaxed) ||
      write.value.size() < kMinSampleBytes)
    return;
  const std::string_view sample = write.value.substr(0, kMaxSampleBytes);
  const std::lock_guard lock(mutex_);
  if (!sampling_) return;
  if (samples_.sizes.empty()) {
    samples_.first_at = now;
    samples_.bytes.reserve(kEnoughSampleBytes + kMaxSampleBytes);
  }
  samples_.bytes += sample;
  samples_.sizes.push_back(sample.size());
  sampling_ = samples_.bytes.size() < kEnoughSampleBytes;
}

Learner::Counts Learner::counts() {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [](const auto& codec) { return codec.expired(); });
  return {.kept = kept_.size(), .learned = learned_};
}

void Learner::review(WallTime now) {
  if (current_ && now - current_->recipe().learned_at >= kRetireAfter) make_current(nullptr);
  if (resting_since_) {
    if (std::chrono::abs(now - *resting_since_) < kRestBetweenRounds) return;
    resting_since_.reset();
    sampling_ = true;
  }
  if (const std::optional<Samples> samples = take_samples(now)) {
    resting_since_ = now;
    if (counts().kept < kMaxDictionaries) learn(*samples, now);
  }
}

std::optional<Learner::Samples> Learner::take_samples(WallTime now) {
  const std::lock_guard lock(mutex_);
  if (samples_.sizes.empty()) return std::nullopt;
  const Millis age = now - samples_.first_at;
  const bool stale = age >= kMaxSampleAge;
  if (!stale &&
      samples_.bytes.size() < (age < kRestBetweenRounds ? kEnoughSampleBytes : kFewestSampleBytes)) {
    return std::nullopt;
  }
  sampling_ = stale;
  Samples taken = std::exchange(samples_, {});
  if (stale) return std::nullopt;
  return taken;
}

// A candidate is judged on samples that it has not seen, so drift needs no detector of its own.
void Learner::learn(const Samples& samples, WallTime now) {
  std::span<const std::size_t> sizes = samples.sizes;
  std::string_view bytes = samples.bytes;
  std::vector<std::string_view> held_out(sizes.size() / 8);
  for (std::string_view& sample : held_out) {
    sample = bytes.substr(bytes.size() - sizes.back());
    bytes.remove_suffix(sizes.back());
    sizes = sizes.first(sizes.size() - 1);
  }
  std::string dictionary =
      train(samples.bytes.data(), sizes, std::min(max_dictionary_bytes(compression_), bytes.size() / 4));
  if (dictionary.empty()) return;
  const std::shared_ptr<const Codec> candidate = Codec::make({compression_, now, std::move(dictionary)});
  if (!candidate) return;

  const bool keep_unless_beaten = current_ && now - current_->recipe().learned_at < kRenewAfter;
  const std::size_t with_plain = stored_size(*plain_, held_out);
  const std::size_t with_current = current_ ? stored_size(*current_, held_out) : with_plain;
  const std::size_t to_beat = keep_unless_beaten ? std::min(with_current, with_plain) : with_plain;
  if (stored_size(*candidate, held_out) * 100 > to_beat * (100 - kMinGainPercent)) {
    if (with_current > with_plain) make_current(nullptr);
    return;
  }
  make_current(candidate);
  const std::lock_guard lock(mutex_);
  kept_.push_back(candidate);
  ++learned_;
}

void Learner::restore(const std::shared_ptr<const Codec>& codec) {
  const Recipe& recipe = codec->recipe();
  if (recipe.dictionary.empty()) return;
  const bool newest = !current_ || recipe.learned_at > current_->recipe().learned_at;
  if (learns_ && newest && recipe.compression == compression_) make_current(codec);
  const std::lock_guard lock(mutex_);
  kept_.push_back(codec);
}

void Learner::make_current(const std::shared_ptr<const Codec>& codec) {
  std::vector<std::weak_ptr<Seat>> seats;
  {
    const std::lock_guard lock(mutex_);
    current_ = codec;
    seats = seats_;
  }
  for (const std::weak_ptr<Seat>& held : seats) {
    const std::shared_ptr<Seat> seat = held.lock();
    if (!seat) continue;
    const std::lock_guard lock(seat->mutex);
    seat->current = codec;
  }
}

}  // namespace adstate::store::memory
