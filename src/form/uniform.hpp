#pragma once

#include <string>

#include "form/expression.hpp"

// Known fields that are the same everywhere, but change with the step or the experiment. Their names tell, so that
// they have no gradient and one value on a face.
namespace infem::form {

inline constexpr const char* time_name = "t";

inline std::string uniform_name(const std::string& name) { return "(uniform " + name + ")"; }

inline bool is_uniform(const Symbol& symbol) {
  return symbol.kind == Symbol::Kind::field && (symbol.name == time_name || symbol.name.starts_with("(uniform "));
}

}  // namespace infem::form
