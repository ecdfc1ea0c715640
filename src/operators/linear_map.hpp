#pragma once

#include <memory>
#include <vector>

#include "operators/sparse_matrix.hpp"

namespace infem {

/// A sparse matrix between two layouts on one device, and its transpose. Products are collective.
class LinearMap {
 public:
  struct Factor {
    std::shared_ptr<const Transfer> transfer;
    std::shared_ptr<const Layout> from, to;
  };

  /// `matrix` has a row for each owned entry of `to`, and its columns are the stored entries of `from`.
  LinearMap(const HostMatrix& matrix, const std::shared_ptr<const Layout>& from, std::shared_ptr<const Layout> to);
  /// At least one, applied in this order.
  explicit LinearMap(std::vector<Factor> factors) : factors_(std::move(factors)) {}

  [[nodiscard]] Vector apply(const Vector& x) const;
  [[nodiscard]] Vector apply_transpose(const Vector& y) const;

 private:
  std::vector<Factor> factors_;
};

/// So many entries on this rank, and no ghosts. Collective.
std::shared_ptr<const Layout> plain_layout(const Layout& like, std::size_t owned);

}  // namespace infem
