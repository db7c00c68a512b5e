#pragma once

#include <vector>

#include "store/memory/arena.h"

namespace adstate::store::memory {

// Finds a record's place by 32 bits of its key's hash, which must not be 0. This is extendible hashing: the
// top bits choose a page, one block of slots that is probed linearly from the low bits. Pages split and merge
// one at a time, so the index grows and shrinks without ever pausing to rehash.
class Index {
 public:
  struct Slot {
    std::uint32_t tag;  // 0: vacant.
    Place place;
  };

  explicit Index(Arena& arena);

  // The first slot with the tag whose place is accepted, or null. Valid until the next insert or erase.
  Slot* find(std::uint32_t tag, auto accepts) const {
    Slot* slots = slots_of(directory_[position_of(tag)]);
    for (std::size_t i = tag % kSlots; slots[i].tag != 0; i = (i + 1) % kSlots) {
      if (slots[i].tag == tag && accepts(slots[i].place)) return &slots[i];
    }
    return nullptr;
  }
  Slot* find(Slot wanted) const {
    return find(wanted.tag, [&](Place place) { return place == wanted.place; });
  }

  void prefetch(std::uint32_t tag) const {
    const Slot* slots = slots_of(directory_[position_of(tag)]);
    __builtin_prefetch(&slots[tag % kSlots]);
    __builtin_prefetch(&slots[(tag + 8) % kSlots]);
  }

  void insert(Slot slot);  // May take one block, which must be free.
  void erase(Slot* slot);

 private:
  static constexpr std::size_t kSlots = kBlockBytes / sizeof(Slot);

  // A page fills a run of the directory. Only the first of the run has its count.
  struct Page {
    Block block;
    std::uint16_t count;
    std::uint8_t depth;  // How many top bits its tags share.
  };

  Slot* slots_of(const Page& page) const { return reinterpret_cast<Slot*>(arena_.data(page.block)); }
  std::size_t position_of(std::uint32_t tag) const { return std::uint64_t{tag} >> (32 - depth_); }
  std::size_t run_length(const Page& page) const { return std::size_t{1} << (depth_ - page.depth); }
  std::size_t run_start(std::uint32_t tag) const;

  void add(Slot slot);
  void start_page(std::size_t position, Block block, int depth);
  void split(std::uint32_t tag);
  bool merge(std::uint32_t tag);

  Arena& arena_;
  std::vector<Page> directory_;
  int depth_ = 0;
};

}  // namespace adstate::store::memory
