#pragma once

#include <cstdint>

#include "device/device.hpp"

namespace infem {

/// What follows from a product p = A x, entry by entry. It is data, so that a GPU can do it in the product's kernel.
struct EntryUpdate {
  /// gpu/kernels/updates.cl has the same numbers.
  enum class Kind : std::uint8_t {
    none = 0,
    residual = 1,          ///< p = load - p
    first_relaxation = 2,  ///< as `relaxation`, but `previous` counts as zero
    relaxation = 3,        ///< `Device::relax` into `previous`; p itself may then be left unwritten
  };

  Kind kind = Kind::none;
  Reals load{};
  Reals previous{}, x{}, inverse_diagonal{};
  double momentum = 0, step = 0;

  [[nodiscard]] bool is_relaxation() const { return kind == Kind::first_relaxation || kind == Kind::relaxation; }
  [[nodiscard]] Reals target(Reals product) const { return is_relaxation() ? previous : product; }
};

}  // namespace infem
