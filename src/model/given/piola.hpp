#pragma once

#include <span>

#include "model/description.hpp"
#include "model/given/cell_function.hpp"

namespace infem {

/// The known field of each cell's Jacobian, [physical axis][reference axis]. A box has numbers in its place.
constexpr const char* jacobian_name = "(jacobian)";

/// Collective.
HostField make_jacobian_field(const std::shared_ptr<const Mesh>& mesh);

/// From the physical components of the H(curl) and H(div) fields among `states`, and of their test functions, to the
/// reference components that their carriers hold, under the same names.
form::Expr with_piola_maps(const form::Expr& expression, std::span<const StateDescription> states, const Mesh& mesh);

}  // namespace infem
