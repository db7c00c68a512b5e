#include "store/memory/index.h"

#include <array>

namespace adstate::store::memory {
namespace {

// Of 512. Probes grow long past the first; the gap keeps a page from splitting and merging by turns.
constexpr std::size_t kSplitAtSlots = 416;
constexpr std::size_t kMergeAtSlots = 256;

}  // namespace

Index::Index(Arena& arena) : arena_(arena), directory_(1) { start_page(0, arena_.take(), 0); }

std::size_t Index::run_start(std::uint32_t tag) const {
  const std::size_t position = position_of(tag);
  return position & ~(run_length(directory_[position]) - 1);
}

void Index::insert(Slot slot) {
  if (directory_[run_start(slot.tag)].count >= kSplitAtSlots) split(slot.tag);
  add(slot);
}

void Index::add(Slot slot) {
  Page& page = directory_[run_start(slot.tag)];
  Slot* slots = slots_of(page);
  std::size_t i = slot.tag % kSlots;
  while (slots[i].tag != 0) i = (i + 1) % kSlots;
  slots[i] = slot;
  ++page.count;
}

void Index::erase(Slot* slot) {
  const std::uint32_t tag = slot->tag;
  Page& page = directory_[run_start(tag)];
  Slot* slots = slots_of(page);
  // Later slots move back into the gap, unless that would put one before its home.
  auto gap = static_cast<std::size_t>(slot - slots);
  for (std::size_t i = (gap + 1) % kSlots; slots[i].tag != 0; i = (i + 1) % kSlots) {
    if ((i - slots[i].tag) % kSlots < (i - gap) % kSlots) continue;
    slots[std::exchange(gap, i)] = slots[i];
  }
  slots[gap] = {};
  --page.count;
  while (merge(tag)) {
  }
}

void Index::start_page(std::size_t position, Block block, int depth) {
  const Page page{.block = block, .count = 0, .depth = static_cast<std::uint8_t>(depth)};
  std::fill_n(slots_of(page), kSlots, Slot{});
  std::fill_n(&directory_[position], run_length(page), page);
}

void Index::split(std::uint32_t tag) {
  const Page page = directory_[run_start(tag)];
  if (page.depth == depth_) {
    directory_.resize(directory_.size() * 2);
    for (std::size_t i = directory_.size() - 1; i > 0; --i) directory_[i] = directory_[i / 2];
    ++depth_;
  }
  std::array<Slot, kSlots> moved;
  std::copy_n(slots_of(page), kSlots, moved.begin());
  const std::size_t start = run_start(tag);
  start_page(start, page.block, page.depth + 1);
  start_page(start + run_length(page) / 2, arena_.take(), page.depth + 1);
  for (const Slot slot : moved) {
    if (slot.tag != 0) add(slot);
  }
}

bool Index::merge(std::uint32_t tag) {
  const std::size_t start = run_start(tag);
  const Page page = directory_[start];
  if (page.depth == 0) return false;
  const std::size_t length = run_length(page);
  const Page buddy = directory_[start ^ length];
  if (buddy.depth != page.depth || page.count + buddy.count > int{kMergeAtSlots}) return false;

  const Page merged{
      .block = buddy.block, .count = buddy.count, .depth = static_cast<std::uint8_t>(page.depth - 1)};
  std::fill_n(&directory_[start & ~length], 2 * length, merged);
  for (const Slot slot : std::span(slots_of(page), kSlots)) {
    if (slot.tag != 0) add(slot);
  }
  arena_.give_back(page.block);
  return true;
}

}  // namespace adstate::store::memory
