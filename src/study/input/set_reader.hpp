#pragma once

#include <optional>
#include <string>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

namespace infem {

/// Appends one set of sensors to the problem, with any readings. `synthetic` is the set's own table of that name, if it
/// has one, and `sensor_key` scatters the sensors that this asks for.
void read_set(const SettingsTable& table, const std::optional<SettingsTable>& synthetic, const std::string& name,
              bool needs_readings, std::uint64_t sensor_key, ProblemFile& problem);

}  // namespace infem
