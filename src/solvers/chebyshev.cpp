#include "solvers/chebyshev.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace infem {
namespace {

/// Of the symmetric tridiagonal matrix with these diagonal and squared off-diagonal entries, by bisection.
double largest_eigenvalue(const std::vector<double>& diagonal, const std::vector<double>& squares) {
  const auto exceeds_all = [&](double shift) {
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size(); ++i) {
      pivot = shift - diagonal[i] - squares[i] / pivot;
      if (pivot <= 0) return false;
    }
    return true;
  };
  double low = std::ranges::max(diagonal);
  double high = low + 2 * std::sqrt(std::ranges::max(squares));
  for (int step = 0; step < 40; ++step) (exceeds_all((low + high) / 2) ? high : low) = (low + high) / 2;
  return high;
}

/// A few steps of Lanczos on D⁻¹A, in the form of CG. They approach the largest eigenvalue from below.
double estimate_largest_eigenvalue(const Operator& matrix, const Vector& inverse_diagonal, Vector residual) {
  constexpr int steps = 10;
  const auto make_vector = [&] { return Vector::uninitialized(residual.layout(), residual.precision()); };
  Vector direction(residual.layout(), residual.precision());
  Vector work = make_vector();
  std::vector<double> diagonal;
  std::vector<double> squares;
  double first = 0;
  double previous = 0;
  double previous_step = 1;
  for (int i = 0; i < steps; ++i) {
    work.multiply_entries(1, inverse_diagonal, residual, 0);
    const double product = dot(residual, work);
    if (i == 0) first = product;
    if (!(product / first > 1e-8)) break;  // what is left is rounding error
    const double ratio = i == 0 ? 0 : product / previous;
    direction.combine(1, work, ratio);
    matrix.apply(direction, work);
    const double step = product / dot(direction, work);
    if (!(step > 0) || std::isinf(step)) break;
    diagonal.push_back(1 / step + ratio / previous_step);
    squares.push_back(ratio / (previous_step * previous_step));
    residual.add(-step, work);
    previous = product;
    previous_step = step;
  }
  return diagonal.empty() ? 2 : largest_eigenvalue(diagonal, squares);
}

}  // namespace

Chebyshev::Chebyshev(std::shared_ptr<const Operator> matrix, Vector diagonal, const Vector& noise, Options options)
    : matrix_(std::move(matrix)), inverse_diagonal_(diagonal), options_(options) {
  Device& device = diagonal.device();
  device.invert_entries(inverse_diagonal_.owned());
  if (options_.largest > 0) return;
  // Scaled so, the start weighs all regions alike however much the coefficient varies.
  device.square_root_entries(diagonal.owned());
  diagonal.multiply_entries(1, diagonal, noise, 0);
  constexpr double safety = 1.1;
  options_.largest = safety * estimate_largest_eigenvalue(*matrix_, inverse_diagonal_, std::move(diagonal));
}

void Chebyshev::smooth(std::span<const Vector> bs, std::vector<Vector>& xs, bool from_zero) const {
  const double centre = options_.largest * (1 + 1 / options_.range) / 2;
  const double radius = options_.largest * (1 - 1 / options_.range) / 2;
  std::vector<Vector> previous = make_block(bs.size());
  std::vector<Vector> products = make_block(bs.size());
  std::vector<EntryUpdate> updates(bs.size());
  const auto relax = [&](bool previous_is_zero, double momentum, double step) {
    const auto kind = previous_is_zero ? EntryUpdate::Kind::first_relaxation : EntryUpdate::Kind::relaxation;
    for (std::size_t i = 0; i < bs.size(); ++i) {
      updates[i] = {kind, bs[i].owned(), previous[i].owned(), xs[i].owned(), inverse_diagonal_.owned(), momentum, step};
    }
    matrix_->apply_block(xs, products, {products, updates});
    std::swap(xs, previous);
  };
  if (from_zero) {
    for (std::size_t i = 0; i < bs.size(); ++i) xs[i].multiply_entries(1 / centre, inverse_diagonal_, bs[i], 0);
  } else {
    relax(true, 0, 1 / centre);
  }
  double rho = radius / centre;
  for (int k = 1; k < options_.degree; ++k) {
    const double next = 1 / (2 * centre / radius - rho);
    relax(from_zero && k == 1, next * rho, 2 * next / radius);
    rho = next;
  }
}

}  // namespace infem
