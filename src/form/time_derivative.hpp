#pragma once

#include <optional>
#include <string>

#include "form/tensor.hpp"
#include "form/uniform.hpp"

// A time derivative is traced as a difference, whose weights a scheme puts in later. So dt(f(u)) is the difference of f
// between the steps, which conserves f exactly.
namespace infem::form {

/// Fields with a component for each level: its weight in a first and in a second derivative.
inline constexpr const char *rate_weights = "(rate)", *acceleration_weights = "(acceleration)";
/// Level 0 is the end of a step, 1 its start, and 2 the start of the step before.
inline constexpr int time_levels = 3;

/// The name of a field's value at a level.
std::string level_name(const std::string& field, int level);

struct FieldAtLevel {
  std::string field;
  int level;
};
/// The inverse of `level_name`.
std::optional<FieldAtLevel> split_level(const std::string& name);

/// Throws InputError for a third derivative, and for that of a nonlinear function of a first.
Tensor dt(const Tensor& a);

}  // namespace infem::form
