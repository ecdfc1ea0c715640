#pragma once

#include <memory>

#include "operators/sparse_matrix.hpp"

namespace infem {

/// A sparse matrix between two layouts on one device, and its transpose. Products are collective.
class LinearMap {
 public:
  /// `matrix` has a row for each owned entry of `to`, and its columns are the stored entries of `from`.
  LinearMap(const HostMatrix& matrix, std::shared_ptr<const Layout> from, std::shared_ptr<const Layout> to);

  [[nodiscard]] Vector apply(const Vector& x) const;
  [[nodiscard]] Vector apply_transpose(const Vector& y) const;

 private:
  std::shared_ptr<const Layout> from_, to_;
  std::shared_ptr<const DeviceRows> matrix_, transpose_;
};

/// So many entries on this rank, and no ghosts. Collective.
std::shared_ptr<const Layout> plain_layout(const Layout& like, std::size_t owned);

}  // namespace infem
