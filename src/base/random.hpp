#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

// Counter-based random numbers: a pure function of a key and a counter, so that no rank, thread or device has state.
namespace infem {

/// A key for the `counter`-th substream of `key`; SplitMix64's output function. Chain it to key by several numbers.
[[gnu::always_inline]] constexpr std::uint64_t random_key(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + 0x9e3779b97f4a7c15ULL * (counter + 1);
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// Uniform in (0, 1), never at an end.
[[gnu::always_inline]] constexpr double random_uniform(std::uint64_t key, std::uint64_t counter) {
  return (static_cast<double>(static_cast<std::int64_t>(random_key(key, counter) >> 12U)) + 0.5) * 0x1p-52;
}

/// Standard normal, by the Box-Muller transform.
inline double random_normal(std::uint64_t key, std::uint64_t counter) {
  return std::sqrt(-2 * std::log(random_uniform(key, 2 * counter))) *
         std::cos(2 * std::numbers::pi * random_uniform(key, 2 * counter + 1));
}

}  // namespace infem
