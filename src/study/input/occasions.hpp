#pragma once

#include <string>
#include <vector>

#include "study/input/problem_file.hpp"
#include "study/input/settings.hpp"

// When, and in which experiment, a sensor reads or a source acts.
namespace infem {

/// From the columns `t` and `experiment` of a file. Each is empty if there is no such column.
struct OccasionColumns {
  std::vector<double> times{};
  std::vector<std::string> experiments{};
};

/// What holds where neither a key nor a column says.
enum class Unsaid : std::uint8_t {
  is_an_error,       ///< unless there is no choice
  every_experiment,  ///< but the time must be given
  every_experiment_at_the_end
};

/// Sets the times and the experiments of `set`, from the `columns` and from the keys `t`, `times`, `experiment` and
/// `experiments`. The plural ones repeat each sensor, and its label if it has one. Returns how many experiments,
/// sensors and times there then are, which is also their order.
std::array<std::size_t, 3> read_occasions(const SettingsTable& table, const OccasionColumns& columns, Unsaid unsaid,
                                          const ModelDescription& model, SensorSet& set,
                                          std::vector<std::string>& labels);

/// Of each of the places with these `origins`, from a `column` or the key `experiment`; else none.
std::vector<std::int32_t> read_experiment_of_each(const SettingsTable& table, const std::vector<std::string>& column,
                                                  const std::vector<std::string>& origins,
                                                  const ModelDescription& model);

/// From a name, a list of them, or "all".
std::vector<std::int32_t> read_experiment_list(const Setting& names, const ModelDescription& model);

/// Throws InputError, which starts with `origin`, if there is none of this name.
std::int32_t experiment_named(const std::string& name, const std::string& origin, const ModelDescription& model);

}  // namespace infem
