#pragma once

#include <optional>
#include <string>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// Where a NodeFunction may stand for an expression: the known field that it then becomes.
struct NodeUse {
  FunctionNodes nodes;
  int components = 1;

  /// At the parameter's own nodes.
  static NodeUse of(const ParameterDescription& parameter, int components) {
    return {{parameter.order, parameter.faces}, components};
  }
};

/// An expression that is given as text, as a function, as a number, as a list of these for a vector, or as a table of
/// any of those by region. Such a table adds a known field to the problem, and so does a NodeFunction, which needs a
/// `use`.
form::Scope::Definition read_source(const Setting& setting, ProblemFile& problem,
                                    const std::optional<NodeUse>& use = {});

/// The same, but not by region, and without a NodeFunction.
form::Scope::Definition read_plain_source(const Setting& setting);

/// Which of the unknown fields an expression may hold. With none, it cannot change with the time or the experiment.
enum class Unknowns : std::uint8_t { none, parameters };

/// Of any shape.
form::Tensor read_given_value(const Setting& setting, ProblemFile& problem, const std::optional<NodeUse>& use,
                              Unknowns allowed);

/// For several components the number 0 stands for the zero vector.
FieldValue read_field_value(const Setting& setting, int components, ProblemFile& problem,
                            const std::optional<FunctionNodes>& nodes = {}, Unknowns allowed = Unknowns::none);

/// Sets that member of some states, from the one value of an only state or a table by name.
void read_state_values(const Setting& given, std::optional<FieldValue> StateDescription::* member, Unknowns allowed,
                       ProblemFile& problem);

/// A value without unknown fields, in which any scalar stands for all the components.
FieldValue parameter_field_value(const form::Scope::Definition& source, int components, const form::Scope& scope);

/// Of any shape, with any fields; a matrix comes row by row.
FieldValue read_quantity(const Setting& setting, ProblemFile& problem, bool on_faces = false);

}  // namespace infem
