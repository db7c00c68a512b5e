// Random calls on a few keys must do what they do to a map. RapidCheck prints its seed, and shrinks a
// failure.
#include <rapidcheck.h>

#include <map>
#include <set>

#include "store_contract/contract.h"

namespace adstate::testing {
namespace {

enum class Call { kGet, kPut, kPutIfAbsent, kPutIfVersion, kErase, kEraseIfVersion, kWait, kCount };

struct Step {
  Call call;
  int key;
  int amount;  // Chooses the value, the TTL, the time to wait, and whether a version is the current one.
};

void showValue(const Step& step, std::ostream& out) {  // RapidCheck finds it by this name.
  out << "{call " << static_cast<int>(step.call) << ", key " << step.key << ", " << step.amount << "}";
}

rc::Gen<Step> any_step() {
  const auto below = [](int end) { return rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, end)); };
  return rc::gen::apply(
      [](int call, int key, int amount) { return Step{static_cast<Call>(call), key, amount}; },
      below(static_cast<int>(Call::kCount)), below(3), below(100));
}

// What one key should hold.
class KeyModel {
 public:
  KeyModel(BlockingStore& store, std::string key, bool conditional)
      : store_(store), key_(std::move(key)), conditional_(conditional) {}

  void apply(const Step& step, WallTime now, Seconds ttl) {
    if (entry_ && entry_->expires_at <= now) entry_.reset();
    const store::Version version = step.amount % 3 == 0 ? earlier_ : latest_;
    const bool current = entry_ && entry_->version == version;
    const store::Entry next{
        .value = std::string(step.amount * step.amount, 'v') + std::to_string(versions_.size()),
        .expires_at = now + ttl};
    if (step.call == Call::kPut) put(next, store::Always{}, true);
    if (step.call == Call::kPutIfAbsent) put(next, store::IfAbsent{}, !entry_);
    if (step.call == Call::kPutIfVersion && conditional_) put(next, store::IfVersion{version}, current);
    if (step.call == Call::kErase) erase(std::nullopt, true);
    if (step.call == Call::kEraseIfVersion && conditional_) erase(version, current);
    if (step.call == Call::kGet) get();
  }

 private:
  void put(const store::Entry& next, store::Condition condition, bool holds) {
    const auto written =
        store_.put({.key = key_, .value = next.value, .expires_at = next.expires_at, .condition = condition});
    RC_ASSERT(written.has_value());
    RC_ASSERT(written->stored == holds);
    if (!holds) return;
    const bool fresh = versions_.insert(written->version).second;
    RC_ASSERT(fresh || !conditional_);
    entry_ = next;
    entry_->version = written->version;
    earlier_ = std::exchange(latest_, written->version);
  }

  void erase(std::optional<store::Version> version, bool holds) {
    using enum store::Erased;
    const store::Erased if_present = holds ? kErased : kConditionFailed;
    const bool as_modelled = store_.erase(key_, version) == (entry_ ? if_present : kAbsent);
    RC_ASSERT(as_modelled);
    if (holds) entry_.reset();
  }

  void get() {
    const auto found = store_.get(key_);
    RC_ASSERT(found.has_value());
    RC_ASSERT(found->entry.has_value() == entry_.has_value());
    if (!entry_) return;
    RC_ASSERT(found->entry->value == entry_->value);
    RC_ASSERT(found->entry->version == entry_->version);
  }

  BlockingStore& store_;
  std::string key_;
  bool conditional_;
  std::optional<store::Entry> entry_;
  std::set<store::Version> versions_;
  store::Version latest_ = 1;
  store::Version earlier_ = 1;
};

}  // namespace

TEST_P(StoreContract, BehavesLikeAMapWithExpiry) {
  const bool moves_time = GetParam().follows_clock;
  int trial = 0;
  EXPECT_TRUE(rc::check([&] {
    const std::string prefix = std::to_string(++trial) + "/";
    const auto steps =
        *rc::gen::scale(GetParam().rounds / 200.0, rc::gen::container<std::vector<Step>>(any_step()));
    std::map<int, KeyModel> models;
    const auto apply = [&](const Step& step) {
      const auto model =
          models.try_emplace(step.key, *store_, prefix + std::to_string(step.key), plan_.traits.conditional)
              .first;
      model->second.apply(step, clock().now(), Seconds(moves_time ? 1 + step.amount : 3600));
    };
    for (const Step& step : steps) {
      if (step.call == Call::kWait && moves_time) pass_time_until(clock().now() + Seconds(step.amount / 2));
      apply(step);
    }
    for (const auto& [key, model] : models) apply({.call = Call::kGet, .key = key, .amount = 0});
  }));
}

}  // namespace adstate::testing
