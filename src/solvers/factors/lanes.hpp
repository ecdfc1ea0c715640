#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "device/cpu_loops.hpp"

namespace infem {

/// A SIMD vector that may lie over an array of doubles.
template <int Width>
struct LanesOf {
  using Type [[gnu::vector_size(Width * sizeof(double)), gnu::may_alias]] = double;
};
template <>
struct LanesOf<1> {
  using Type = double;
};

/// Calls body(width), compiled for the instruction set in use, with the doubles in one of its vectors as a constant.
template <class Body>
void with_widest_lanes(const Body& body) {
#ifdef __x86_64__
  if (instruction_set() == InstructionSet::avx512)
    return cpu::run_avx512([&](std::size_t, std::size_t) { body(std::integral_constant<int, 8>()); }, 0, 0);
  if (instruction_set() == InstructionSet::avx2)
    return cpu::run_avx2([&](std::size_t, std::size_t) { body(std::integral_constant<int, 4>()); }, 0, 0);
#endif
  body(std::integral_constant<int, 2>());
}

/// Uninitialised doubles, aligned for any vector.
class AlignedNumbers {
 public:
  explicit AlignedNumbers(std::size_t count) : storage_(std::make_unique_for_overwrite<double[]>(count + spare)) {
    void* first = storage_.get();
    std::size_t room = (count + spare) * sizeof(double);
    data_ = static_cast<double*>(std::align(spare * sizeof(double), count * sizeof(double), first, room));
  }
  [[nodiscard]] double* data() const { return data_; }

 private:
  static constexpr std::size_t spare = 8;
  std::unique_ptr<double[]> storage_;
  double* data_;
};

}  // namespace infem
