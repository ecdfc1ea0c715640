#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "device/vector.hpp"
#include "operators/sequel.hpp"

namespace infem {

/// A linear map: a matrix or a matrix-free operator.
class Operator {
 public:
  virtual ~Operator() = default;
  /// y = A x; y is not x. Collective.
  virtual void apply(const Vector& x, Vector& y) const = 0;
  /// The same for each column, to the last bit. `sequel` is empty, or has `ys` as its products. Collective.
  virtual void apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const;
};

/// An operator that reads its coefficients and indices once for a block of columns.
class BlockOperator : public Operator {
 public:
  void apply(const Vector& x, Vector& y) const final { apply_block({&x, 1}, {&y, 1}, {}); }
  void apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const override = 0;
};

/// Interpolation P from a coarse space into a fine one, for each column of a block.
class Transfer {
 public:
  virtual ~Transfer() = default;
  /// fine += P coarse. Collective.
  virtual void add_interpolation(std::span<const Vector> coarse, std::span<Vector> fine) const = 0;
  /// coarse = Pᵀ fine. Collective.
  virtual void apply_transpose(std::span<const Vector> fine, std::span<Vector> coarse) const = 0;

  void add_interpolation(const Vector& coarse, Vector& fine) const { add_interpolation({&coarse, 1}, {&fine, 1}); }
  void apply_transpose(const Vector& fine, Vector& coarse) const { apply_transpose({&fine, 1}, {&coarse, 1}); }
};

/// Work vectors, which are written before they are read.
std::vector<Vector> uninitialized_block(std::size_t width, const std::shared_ptr<const Layout>& layout,
                                        Precision precision = Precision::float64);
std::vector<Reals> owned_entries(std::span<const Vector> block);
/// With the ghosts.
std::vector<Reals> stored_entries(std::span<const Vector> block);
/// xs[i] . ys[i] for each i, with one reduction among the ranks. Collective.
std::vector<double> column_products(std::span<const Vector> xs, std::span<const Vector> ys);

}  // namespace infem
