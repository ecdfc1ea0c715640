#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "operators/cpu/restriction.hpp"

namespace infem::cpu {

/// The kernels of the instruction set in use.
const KernelTable& kernels();

template <class Real>
const TypedKernels<Real>& typed_kernels() {
  if constexpr (std::is_same_v<Real, float>) {
    return kernels().single;
  } else {
    return kernels().full;
  }
}

/// A basis in one precision. Its view stays valid when it is moved.
template <class Real>
class OwnedTables {
 public:
  explicit OwnedTables(const Basis& basis) {
    view_.dimension = basis.dimension;
    view_.nodes = basis.nodes;
    view_.points = basis.points;
    view_.line_nodes = basis.line_nodes;
    view_.work_size = 1;
    for (int axis = 0; axis < basis.dimension; ++axis) {
      view_.line_points[axis] = basis.line_points[axis];
      view_.values[axis] = keep(basis.lines[axis].values);
      view_.slopes[axis] = keep(basis.lines[axis].slopes);
      view_.work_size *= std::max(basis.line_nodes, basis.line_points[axis]);
    }
    view_.collocation = keep(basis.collocation);
    view_.dense = keep(basis.dense);
  }
  OwnedTables(OwnedTables&&) noexcept = default;
  OwnedTables& operator=(OwnedTables&&) noexcept = default;

  [[nodiscard]] const Tables<Real>& view() const { return view_; }

 private:
  const Real* keep(const std::vector<double>& table) {
    return table.empty() ? nullptr : tables_.emplace_back(table.begin(), table.end()).data();
  }

  Tables<Real> view_ = {};
  std::vector<std::vector<Real>> tables_;
};

/// Marks `slot` of a field among the masks of its components.
inline void want_slot(std::vector<SlotMask>& masks, int dimension, int slot) {
  masks[slot / (dimension + 1)] |= 1U << (slot % (dimension + 1));
}

}  // namespace infem::cpu
