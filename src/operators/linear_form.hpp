#pragma once

#include <string>
#include <vector>

#include "operators/integral.hpp"

namespace infem {

/// Integrals that are linear in a test field, evaluated in one fused pass from the other fields. Nothing is stored.
class LinearForm {
 public:
  LinearForm(const std::vector<Integral>& integrals, const FormSpaces& spaces, const std::string& test);

  /// The integrals for each basis function of the test field. `key` selects the random numbers. Collective.
  [[nodiscard]] Vector evaluate(const FieldValues& values, std::uint64_t key = 0) const;
  /// The same, written over `result`.
  void evaluate(const FieldValues& values, Vector& result, std::uint64_t key = 0) const;
  /// The same for several sets of values, to the last bit. On the CPU, what follows from the vectors that all the sets
  /// share is computed once.
  [[nodiscard]] std::vector<Vector> evaluate_each(std::span<const FieldValues> columns) const;

 private:
  void evaluate(std::span<const FieldValues> columns, std::span<Vector> results, std::uint64_t key) const;

  std::shared_ptr<const FieldSpace> test_space_;
  GhostedFields ghosted_;
  std::vector<PointFunction> parts_;
};

}  // namespace infem
