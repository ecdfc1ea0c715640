#pragma once

#include <string>
#include <string_view>

#include "form/parser.hpp"
#include "model/description.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// The source of an expression that is given as text, as a number, or as a list of these for a vector.
std::string expression_text(const Setting& setting);

/// A function of the coordinates alone. For several components the number 0 stands for the zero vector.
FieldValue parse_field_value(std::string_view text, int components, const form::Scope& scope,
                             const std::string& origin);
FieldValue read_field_value(const Setting& setting, int components, const form::Scope& scope);

}  // namespace infem
