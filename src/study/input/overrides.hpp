#pragma once

#include <string>

#include "study/input/toml_value.hpp"

namespace infem {

/// Applies the argument of a `--set`, such as "pde.dirichlet[0].value=1", creating the tables on its way. What is no
/// TOML value counts as text, since a shell strips quotes. Throws InputError.
void apply_override(TomlValue& root, const std::string& assignment);

}  // namespace infem
