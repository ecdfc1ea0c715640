#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "device/vector.hpp"

namespace infem {

struct SolveOptions {
  double tolerance = 1e-12;  ///< relative; a direct solve ignores it
  bool transposed = false;
  const Vector* guess = nullptr;  ///< for several loads, the first of one for each
  /// Fail soon, and try no safer solver: the caller has a cheaper way out, such as a shorter step.
  bool give_up_early = false;
};

/// Solves with one operator or its transpose.
class OperatorSolver {
 public:
  virtual ~OperatorSolver() = default;
  /// The loads and the guesses are zero at the fixed entries. Throws SolveError. Collective.
  [[nodiscard]] virtual std::vector<Vector> solve(std::span<const Vector> loads,
                                                  const SolveOptions& options = {}) const = 0;
  [[nodiscard]] Vector solve(const Vector& b, const SolveOptions& options = {}) const {
    return std::move(solve({&b, 1}, options).front());
  }
};

/// How the operators of one form are being solved, and what that has taken so far.
class SolverStatus {
 public:
  struct Counters {
    std::int64_t solves = 0, iterations = 0;
  };

  virtual ~SolverStatus() = default;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] virtual bool is_direct() const = 0;
  /// How many columns are solved at a time; the same on every rank.
  [[nodiscard]] virtual std::size_t block_width() const = 0;
  /// Where the solves really run: a direct solve is the host's.
  [[nodiscard]] virtual std::shared_ptr<Device> device() const = 0;
  /// Says whether an operator will serve just one or two trial solves, which may not repay its factorisation.
  virtual void expect_few_solves(bool /*expects*/) const {}

 protected:
  Counters counters_;
};

}  // namespace infem
