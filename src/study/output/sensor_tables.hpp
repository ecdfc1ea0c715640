#pragma once

#include <span>
#include <string>

#include "model/description.hpp"

// CSV with a row for each sensor, in the order of the input, and numbers that read back exactly.
namespace infem {

/// In the form that `data.file` takes.
std::string readings_csv(const ModelDescription& model, const Readings& readings);

/// `predicted` is [sensor][component].
std::string sensor_fit_csv(const ModelDescription& model, const Readings& readings, std::span<const double> predicted);

}  // namespace infem
