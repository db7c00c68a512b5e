#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace adstate::workload {

inline constexpr std::string_view kHex = "0123456789abcdef";
inline constexpr std::string_view kBase64 =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

// SplitMix64: cheap to seed, and the same with every standard library.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) { state_ = next(); }

  std::uint64_t next() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  std::size_t between(std::size_t low, std::size_t high) { return low + next() % (high - low + 1); }
  bool chance(std::size_t percent) { return between(1, 100) <= percent; }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  // Below `count`, with the nth about 1/n as likely as the first.
  std::size_t popular(std::size_t count) {
    return static_cast<std::size_t>(std::pow(static_cast<double>(count + 1), fraction())) - 1;
  }
  std::string_view pick(std::initializer_list<std::string_view> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }

  // The alphabet has 16 or 64 characters.
  std::string text(std::string_view alphabet, std::size_t length) {
    std::string out(length, '\0');
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < length; ++i, bits >>= 6) {
      if (i % 10 == 0) bits = next();
      out[i] = alphabet[bits & (alphabet.size() - 1)];
    }
    return out;
  }

  std::string uuid() {
    std::string out = text(kHex, 36);
    out[8] = out[13] = out[18] = out[23] = '-';
    out[14] = '4';
    out[19] = kHex[between(8, 11)];
    return out;
  }

  std::string word() {
    std::string out;
    for (std::size_t left = between(2, 4); left > 0; --left) {
      out += "bcdfgklmnprstvxz"[between(0, 15)];
      out += "aeiou"[between(0, 4)];
    }
    return out;
  }

 private:
  std::uint64_t state_;
};

}  // namespace adstate::workload
