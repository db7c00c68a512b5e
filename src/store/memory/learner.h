#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "store/memory/codec.h"
#include "store/store.h"

namespace adstate::store::memory {

// The most that samples, training and dictionaries take, and the least quota that it is worth taking from.
inline constexpr std::size_t kLearningBytes = 16 << 20;
inline constexpr std::size_t kMinQuotaForLearning = 64 << 20;
inline constexpr std::size_t kMaxDictionaries = 8;

// Learns dictionaries from a keyspace's creatives, and says which codec each write should use. A dictionary
// holds fragments of what it was learned from, so it is gone within a day of them.
class Learner {
 public:
  // One loop's hold on the current dictionary, so that using it writes nothing that other loops read. Lock
  // it for as long as `current`, or the result of codec_for, is in use.
  struct Seat {
    std::mutex mutex;
    std::shared_ptr<const Codec> current;
  };

  struct Counts {
    std::size_t kept = 0;
    std::size_t learned = 0;
  };

  Learner(Compression compression, bool learns);

  // Any thread.
  std::shared_ptr<Seat> new_seat();
  const std::shared_ptr<const Codec>& codec_for(const Seat& seat, Millis ttl) const;  // Null: none.
  void offer(const Write& write, WallTime now);
  Counts counts();

  // One thread, which is no loop's: a review that has enough samples trains for tens of milliseconds.
  void review(WallTime now);
  void restore(const std::shared_ptr<const Codec>& codec);

 private:
  struct Samples {
    std::string bytes;
    std::vector<std::size_t> sizes;
    WallTime first_at;
  };

  std::optional<Samples> take_samples(WallTime now);
  void learn(const Samples& samples, WallTime now);
  void make_current(const std::shared_ptr<const Codec>& codec);

  const Compression compression_;
  const bool learns_;
  const std::shared_ptr<const Codec> plain_;
  std::shared_ptr<const Codec> current_;  // Changed by the reviewing thread, under the lock.
  std::optional<WallTime> resting_since_;

  std::atomic<bool> sampling_;
  std::mutex mutex_;
  Samples samples_;
  std::vector<std::weak_ptr<Seat>> seats_;
  std::vector<std::weak_ptr<const Codec>> kept_;
  std::size_t learned_ = 0;
};

}  // namespace adstate::store::memory
