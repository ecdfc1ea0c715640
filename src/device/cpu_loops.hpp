#pragma once

#include <algorithm>
#include <cstddef>

#include "device/instruction_set.hpp"

// Threaded loops whose body is compiled for each instruction set.
namespace infem::cpu {

/// Fixed, so that sums are grouped the same way on any number of threads.
constexpr std::size_t chunk_size = 2048;

constexpr std::size_t chunk_count(std::size_t size) { return (size + chunk_size - 1) / chunk_size; }

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Body& body, std::size_t begin, std::size_t end) {
  body(begin, end);
}

template <class Body>
[[gnu::target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw"), gnu::flatten]] void run_avx512(const Body& body,
                                                                                             std::size_t begin,
                                                                                             std::size_t end) {
  body(begin, end);
}
#endif

/// Calls body(begin, end) on each chunk of [0, size). `cost` is the work for one index, in entries streamed.
template <class Body>
void for_chunks(std::size_t size, const Body& body, std::size_t cost = 1) {
  constexpr std::size_t worth_waking_threads = 16384;
  [[maybe_unused]] const InstructionSet set = instruction_set();
  const auto run = [&](std::size_t chunk) {
    const std::size_t begin = chunk * chunk_size;
    const std::size_t end = std::min(size, begin + chunk_size);
#ifdef __x86_64__
    if (set == InstructionSet::avx512) return run_avx512(body, begin, end);
    if (set == InstructionSet::avx2) return run_avx2(body, begin, end);
#endif
    body(begin, end);
  };
  const std::size_t chunks = chunk_count(size);
  if (chunks < 2 || size * cost < worth_waking_threads) {
    for (std::size_t chunk = 0; chunk < chunks; ++chunk) run(chunk);
    return;
  }
#pragma omp parallel for schedule(static)
  for (std::size_t chunk = 0; chunk < chunks; ++chunk) run(chunk);
}

/// Calls body(i) for each i in [0, size); the calls must be independent.
template <class Body>
void for_entries(std::size_t size, const Body& body) {
  for_chunks(size, [&](std::size_t begin, std::size_t end) {
    const Body local = body;  // the compiler can then tell that stores leave the captures alone
#pragma omp simd
    for (std::size_t i = begin; i < end; ++i) local(i);
  });
}

}  // namespace infem::cpu
