#pragma once

#include <optional>
#include <string>
#include <vector>

#include "form/tape.hpp"

namespace infem::gpu {

/// Finds the products of a large matrix of numbers with a vector, such as the layers of a network, and writes each as a
/// loop over its rows. As straight code they would keep a compiler busy for a minute.
/// Returns, for each instruction that is part of one, the statements in its place. `names` are those of the tape's
/// slots. The matrices are appended to `numbers`.
std::vector<std::optional<std::string>> roll_matrix_products(const form::Tape& tape,
                                                             const std::vector<std::string>& names,
                                                             std::vector<double>& numbers);

}  // namespace infem::gpu
