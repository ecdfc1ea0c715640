#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "form/node.hpp"

namespace infem::form {

/// A piecewise cubic through measured points, with one more piece beyond each end.
class Curve final : public Attachment {
 public:
  enum class Interpolation : std::uint8_t {
    spline,    ///< natural: its curvature is continuous, and zero at the ends like that of the tangents beyond
    monotone,  ///< Fritsch and Butland's slopes: it stays between each pair of neighbours
  };
  enum class Outside : std::uint8_t { linear, error };
  static constexpr std::size_t max_points = 1'000'000;
  /// The start of a piece, then the coefficients of the powers 0 to 3 of the distance from it.
  static constexpr int piece_size = 5;

  /// The points may come in any order. Throws InputError, which calls point i `name_of(i)`, or else by its index.
  Curve(std::span<const double> x, std::span<const double> y, Interpolation interpolation, Outside outside,
        const std::function<std::string(std::size_t)>& name_of = {});

  /// The breaks between the pieces, then the pieces.
  [[nodiscard]] const std::vector<double>& numbers() const { return numbers_; }
  [[nodiscard]] int break_count() const { return break_count_; }
  /// Where in `numbers` the piece that holds `x` starts.
  [[nodiscard]] std::size_t locate(double x) const;
  [[nodiscard]] bool fails_outside() const;

  [[nodiscard]] std::uint64_t hash() const override { return hash_; }
  [[nodiscard]] bool equals(const Attachment& other) const override;

 private:
  int break_count_ = 0;
  std::vector<double> numbers_;
  std::uint64_t hash_ = 0;
};

/// The leaf that stands for `curve`, and for every equal one.
Expr curve_leaf(Curve curve);
std::shared_ptr<const Curve> curve_of(const Expr& leaf);

/// In place of an order: the sum of the sizes of the cubic's terms, which bounds its rounding error.
constexpr int size_of_terms = -1;
/// The derivative of this `order` of a curve's `leaf` at `x`.
Expr look_up(const Expr& leaf, const Expr& x, int order = 0);

}  // namespace infem::form
