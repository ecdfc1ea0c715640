#pragma once

#include <cstdint>
#include <utility>

#include "operators/cpu/jobs.hpp"

// INFEM_SIMD names the instruction set that this folder is being compiled for.
namespace infem::cpu::INFEM_SIMD {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif

template <class Real>
struct PackOf {
  using Aligned [[gnu::vector_size(vector_bytes)]] = Real;
};

/// One number for each of several cells.
template <class Real>
using Pack = typename PackOf<Real>::Aligned;

template <class Real>
constexpr int pack_lanes = vector_bytes / sizeof(Real);

template <class Real>
[[gnu::always_inline]] inline Pack<Real> load(const Real* from) {
  Pack<Real> pack;
  __builtin_memcpy(&pack, from, vector_bytes);
  return pack;
}

template <class Real>
[[gnu::always_inline]] inline void store(Real* to, Pack<Real> pack) {
  __builtin_memcpy(to, &pack, vector_bytes);
}

template <class Real>
[[gnu::always_inline]] inline Pack<Real> broadcast(Real value) {
  return value - Pack<Real>{};
}

/// Calls body(0) to body(Count - 1), with no loop left.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(const Body& body) {
#pragma GCC unroll 32
  for (int i = 0; i < Count; ++i) body(i);
}

/// The cells of one pack: lanes [lane, lane + count) of a batch.
struct Cells {
  std::int32_t batch;
  int lane, count;
};

template <class Real, class Body>
[[gnu::always_inline]] inline void for_packs(std::int32_t begin, std::int32_t end, std::int32_t cell_count,
                                             const Body& body) {
  for (std::int32_t batch = begin; batch < end; ++batch) {
    for (int lane = 0; lane < lanes_per_batch; lane += pack_lanes<Real>) {
      const std::int32_t left = cell_count - batch * lanes_per_batch - lane;
      if (left > 0) body(Cells{batch, lane, left < pack_lanes<Real> ? left : pack_lanes<Real>});
    }
  }
}

/// Reads and updates the entries of a vector that the cells of a pack hold.
template <class Real>
class PackEntries {
 public:
  PackEntries(const BatchIndices& batches, Cells cells)
      : indices_(batches.indices + batches.offsets[cells.batch]),
        consecutive_(batches.offsets[cells.batch + 1] - batches.offsets[cells.batch] == batches.width),
        cells_(cells) {}

  [[gnu::always_inline]] Pack<Real> read(const Real* x, int entry) const {
    if (consecutive_) return load(x + indices_[entry] + cells_.lane);
    const std::int32_t* at = indices_ + entry * lanes_per_batch + cells_.lane;
    Pack<Real> pack;
#pragma GCC unroll 16
    for (int lane = 0; lane < pack_lanes<Real>; ++lane) pack[lane] = x[at[lane]];
    return pack;
  }

  [[gnu::always_inline]] void add(Real* y, int entry, Pack<Real> pack) const {
    if (consecutive_) {
      Real* at = y + indices_[entry] + cells_.lane;
      store(at, load(at) + pack);
      return;
    }
    const std::int32_t* at = indices_ + entry * lanes_per_batch + cells_.lane;
    for (int lane = 0; lane < cells_.count; ++lane) y[at[lane]] += pack[lane];  // lanes may share an entry
  }

  [[gnu::noinline]] void gather(const Real* x, int first, int count, Pack<Real>* __restrict nodes) const {
    const PackEntries self = *this;  // a copy that the stores cannot touch
    for (int node = 0; node < count; ++node) nodes[node] = self.read(x, first + node);
  }

  /// `line_nodes` is the number of nodes along x, or 0 if the element has no such lines.
  [[gnu::noinline]] void scatter(Real* y, int first, int count, int line_nodes,
                                 const Pack<Real>* __restrict nodes) const {
    const PackEntries self = *this;
    if (!consecutive_ || line_nodes < 2) {
      for (int node = 0; node < count; ++node) self.add(y, first + node, nodes[node]);
      return;
    }
    for (int node = 0; node < count; node += line_nodes) self.add_line(y, first + node, line_nodes, nodes + node);
  }

  // For cells that are a whole batch. The nodes are [entry][lane].
  void gather_batch(const Real* x, int count, Pack<Real>* __restrict nodes) const {
    PackEntries part = *this;
    for (int node = 0; node < count; ++node) {
      unrolled<lanes_per_batch / pack_lanes<Real>>([&](int j) {
        part.cells_.lane = j * pack_lanes<Real>;
        *nodes++ = part.read(x, node);
      });
    }
  }

  void scatter_batch(Real* y, int count, const Pack<Real>* __restrict nodes) const {
    const auto* values = reinterpret_cast<const Real*>(nodes);
    const std::ptrdiff_t size = std::ptrdiff_t{count} * lanes_per_batch;
    for (int lane = 0; lane < cells_.count; ++lane) {
      for (std::ptrdiff_t i = lane; i < size; i += lanes_per_batch) {
        y[consecutive_ ? indices_[i / lanes_per_batch] + lane : indices_[i]] += values[i];
      }
    }
  }

  template <int Count>
  [[gnu::always_inline]] void gather_fixed(const Real* x, int first, Pack<Real>* nodes) const {
#pragma GCC unroll 10
    for (int node = 0; node < Count; ++node) nodes[node] = read(x, first + node);
  }

  /// Cell by cell, since its entries differ, while neighbouring lanes often share one and would wait for each other.
  template <int Count>
  [[gnu::always_inline]] void scatter_fixed(Real* y, int first, const Pack<Real>* nodes) const {
    Real values[Count][pack_lanes<Real>];
#pragma GCC unroll 10
    for (int node = 0; node < Count; ++node) store(values[node], nodes[node]);
    if (consecutive_) {
      for (int node = 0; node < Count; ++node) add(y, first + node, load(values[node]));
      return;
    }
    const std::int32_t* at = indices_ + first * lanes_per_batch + cells_.lane;
    for (int lane = 0; lane < cells_.count; ++lane) {
#pragma GCC unroll 10
      for (int node = 0; node < Count; ++node) y[at[node * lanes_per_batch + lane]] += values[node][lane];
    }
  }

  // For tensor-product cells. Scattered entries go through a copy, since an array whose address is passed on cannot
  // live in registers.
  template <int Count>
  [[gnu::always_inline]] void gather_cube(const Real* x, Pack<Real>* nodes) const {
    if (consecutive_) return unrolled<Count>([&](int node) { nodes[node] = read(x, node); });
    Pack<Real> copy[Count];
    PackEntries(*this).gather(x, 0, Count, copy);
    unrolled<Count>([&](int node) { nodes[node] = copy[node]; });
  }

  template <int Count, int LineNodes>
  [[gnu::always_inline]] void scatter_cube(Real* y, const Pack<Real>* nodes) const {
    if (consecutive_) {
      return unrolled<Count / LineNodes>(
          [&](int line) { add_line(y, line * LineNodes, LineNodes, nodes + line * LineNodes); });
    }
    Pack<Real> copy[Count];
    unrolled<Count>([&](int node) { copy[node] = nodes[node]; });
    PackEntries(*this).scatter(y, 0, Count, LineNodes, copy);
  }

  [[nodiscard]] bool are_consecutive() const { return consecutive_; }

  /// For consecutive entries. A line ends where that of the next cell starts, and a load has to wait for a store that
  /// it partly overlaps, so the two ends are added up in registers first.
  [[gnu::always_inline]] void add_line(Real* y, int first, int size, const Pack<Real>* line) const {
    const int last = size - 1;
    if (indices_[first + last] == indices_[first] + 1) [[likely]] {
      add(y, first, line[0] + shift_up(line[last], std::make_integer_sequence<int, pack_lanes<Real>>()));
      y[indices_[first] + cells_.lane + pack_lanes<Real>] += line[last][pack_lanes<Real> - 1];
    } else {
      add(y, first, line[0]);
      add(y, first + last, line[last]);
    }
    for (int node = 1; node < last; ++node) add(y, first + node, line[node]);
  }

 private:
  template <int... Lanes>
  [[gnu::always_inline]] static Pack<Real> shift_up(Pack<Real> pack, std::integer_sequence<int, Lanes...> /*lanes*/) {
    return __builtin_shufflevector(Pack<Real>{}, pack, (pack_lanes<Real> - 1 + Lanes)...);
  }

  const std::int32_t* indices_;
  bool consecutive_;
  Cells cells_;
};

/// The first of a pack's values in an array laid out [batch][coefficient][point][lane].
template <class Real>
Real* at_points(Real* values, Cells cells, int coefficient_count, int coefficient, int points) {
  const auto array = static_cast<std::int64_t>(cells.batch) * coefficient_count + coefficient;
  return values + array * points * lanes_per_batch + cells.lane;
}

/// Asks for one of `Parts` parts of this pack's share of a later batch of such an array, which has `rows` values for
/// each cell. A pack reads them in strides, which the processor's own prefetching follows poorly.
template <int Parts, class Real>
[[gnu::always_inline]] inline void prefetch_share(const Real* values, Cells cells, int rows, int part) {
  constexpr int line = 64 / sizeof(Real);
  const int length = (rows * pack_lanes<Real> + Parts - 1) / Parts;
  const Real* first = values + ((cells.batch + std::int64_t{2}) * lanes_per_batch + cells.lane) * rows + part * length;
  for (int i = 0; i < length; i += line) __builtin_prefetch(first + i, 0, 2);
}

}  // namespace infem::cpu::INFEM_SIMD
