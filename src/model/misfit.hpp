#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "form/tape.hpp"
#include "model/description.hpp"
#include "model/inverse_problem.hpp"

namespace infem {

/// A user's misfit with its derivatives, compiled for the host.
class TracedMisfit {
 public:
  /// The constants that `value` may hold. The component of each is the number of a reading.
  static constexpr const char *predicted = "predicted", *observed = "observed", *noise_std = "noise_std";

  TracedMisfit(const form::Expr& value, std::size_t reading_count, std::string origin);
  /// The sum of what the sensors read, each times its "reading" as a weight. It may be negative, and one with the
  /// weight 0 need not be finite. It serves for the derivatives of single sensors.
  [[nodiscard]] static std::shared_ptr<const TracedMisfit> weighted_sum();

 private:
  friend struct Misfit;
  TracedMisfit() = default;

  bool is_weighted_sum_ = false;
  form::Tape value_and_gradient_, hessian_action_;
  std::string origin_;
};

/// The misfit as a function of what the sensors read. It does not depend on the readings that are missing.
struct Misfit {
  const Readings& readings;
  const TracedMisfit* traced;  ///< null for the one that the noise of the readings gives

  /// Throws SolveError if they are not finite, and InputError if the value is negative.
  [[nodiscard]] std::pair<double, std::vector<double>> value_and_gradient(std::span<const double> predicted) const;
  [[nodiscard]] std::vector<double> apply_hessian(std::span<const double> predicted, std::vector<double> direction,
                                                  HessianKind kind = HessianKind::full) const;
};

}  // namespace infem
