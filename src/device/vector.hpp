#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/layout.hpp"

namespace infem {

/// A vector spread over ranks, in the memory of a device. Its value is its owned entries; the ghosts stored behind
/// them are scratch space for operators. Copies are deep.
class Vector {
 public:
  Vector() = default;
  /// A vector of zeros.
  explicit Vector(std::shared_ptr<const Layout> layout, Precision precision = Precision::float64);
  /// For work vectors that are written before they are read.
  static Vector uninitialized(std::shared_ptr<const Layout> layout, Precision precision = Precision::float64);
  static Vector from_host(std::shared_ptr<const Layout> layout, std::span<const double> owned_values);
  Vector(const Vector& other);
  Vector(Vector&&) noexcept = default;
  Vector& operator=(const Vector& other);
  Vector& operator=(Vector&&) noexcept = default;
  ~Vector() = default;

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] Device& device() const { return *layout_->device(); }
  [[nodiscard]] Precision precision() const { return precision_; }
  [[nodiscard]] std::int64_t global_size() const { return layout_->map().global_size(); }
  [[nodiscard]] Reals owned() const { return first(layout_->map().owned()); }
  [[nodiscard]] Reals with_ghosts() const { return first(layout_->map().stored()); }

  /// This rank's owned entries. For input, output and tests: it waits for the device.
  [[nodiscard]] std::vector<double> to_host() const;
  /// Like `to_host`, followed by the current values of the ghosts. Collective.
  [[nodiscard]] std::vector<double> to_host_with_ghosts() const;

  void fill(double value);
  /// this = a x. The precision of x may differ, and so may its device.
  void assign(double a, const Vector& x);
  /// this += a x
  void add(double a, const Vector& x) { combine(a, x, 1); }
  /// this = a x + b this
  void combine(double a, const Vector& x, double b);
  void scale(double a) { assign(a, *this); }
  /// this = a u v + b this, entry by entry.
  void multiply_entries(double a, const Vector& u, const Vector& v, double b);

  /// Copies the owners' values to the ghosts. Collective.
  void update_ghosts() const;
  /// Adds the ghosts to their owners' entries. Collective.
  void sum_ghosts();

 private:
  [[nodiscard]] Reals first(std::size_t count) const { return {buffer_.handle(), count, precision_}; }

  std::shared_ptr<const Layout> layout_;
  Precision precision_ = Precision::float64;
  Buffer buffer_;
};

/// For each vector of a block with one layout and precision, in one message for each neighbour. Collective.
void update_ghosts(std::span<const Vector> block);
void sum_ghosts(std::span<Vector> block);

// The reductions are collective, and each call costs one.
double dot(const Vector& x, const Vector& y);
double norm(const Vector& x);
/// Infinity if some entry is not finite.
double largest_magnitude(const Vector& x);
/// result[i * ys.size() + j] = xs[i] . ys[j], in one pass over the vectors.
std::vector<double> inner_products(std::span<const Vector> xs, std::span<const Vector> ys);

/// ys[j] += sum over i of weights[i * ys.size() + j] xs[i], in one pass. The spans must not overlap.
void add_combinations(std::span<Vector> ys, std::span<const Vector> xs, std::span<const double> weights);

}  // namespace infem
