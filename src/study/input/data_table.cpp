#include <fmt/format.h>

#include <algorithm>

#include "base/random.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/noise_table.hpp"
#include "study/input/set_reader.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr std::size_t max_sets = 256;

const Names set_keys = {"file",        "columns", "points",    "ends",      "observe", "average", "on",
                        "value",       "snap",    "noise_std", "synthetic", "t",       "times",   "experiment",
                        "experiments", "noise",   "integral",  "over",      "grid",    "axes"};

/// One value for all the parameters, or a table with those of some.
std::vector<std::optional<FieldValue>> read_truth(const std::optional<Setting>& truth, ProblemFile& problem) {
  const std::vector<ParameterDescription>& parameters = problem.model.parameters;
  std::vector<std::optional<FieldValue>> values(parameters.size());
  if (!truth) return values;
  Names names;
  for (const ParameterDescription& parameter : parameters) names.push_back(parameter.name);
  const auto is_parameter = [&](const Setting& entry) { return std::ranges::count(names, entry.key()) > 0; };
  const bool by_name = truth->is_table() && (names.size() > 1 || std::ranges::any_of(truth->entries(), is_parameter));
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (const auto value = by_name ? truth->table(names).find(names[i]) : truth) {
      const NodeUse use = NodeUse::of(parameters[i], parameters[i].components);
      values[i] = parameter_field_value(read_source(*value, problem, use), use.components, problem.scope);
    }
  }
  return values;
}

/// Returns the key of the sensors' places.
std::uint64_t read_synthetic_request(const SettingsTable& table, ProblemFile& problem) {
  problem.data = SyntheticData{read_truth(table.find("truth"), problem), read_random_key(table, RandomStream::truth),
                               read_random_key(table, RandomStream::noise)};
  for (std::size_t i = 0; const ParameterDescription& parameter : problem.model.parameters) {
    if (std::get<SyntheticData>(problem.data).truth[i++] || parameter.has_gaussian_prior()) continue;
    table.self().fail(
        fmt::format("give the truth of {}; a prior with bounds or total variation has no draws", parameter.name));
  }
  return read_random_key(table, RandomStream::sensors);
}

/// As keys of a set these are never tables, so they are free as names.
bool is_named_set(const Setting& entry) {
  static const Names free = {"points", "ends", "integral", "over", "grid", "axes"};
  return entry.is_table() &&
         (std::ranges::count(free, entry.key()) > 0 || std::ranges::count(set_keys, entry.key()) == 0);
}

void read_named_sets(const Setting& data, bool needs_readings, ProblemFile& problem) {
  std::vector<Setting> sets;
  std::uint64_t sensor_key = 0;
  for (const Setting& entry : data.entries()) {
    if (is_named_set(entry)) {
      sets.push_back(entry);
    } else if (entry.key() == "synthetic") {
      sensor_key = read_synthetic_request(entry.table({"truth", "seed"}), problem);
    } else {
      entry.fail("[data] holds named sets, so this key belongs in one of them");
    }
  }
  if (sets.size() > max_sets) data.fail(fmt::format("more than the limit of {} sets", max_sets));
  for (const Setting& set : sets) {
    const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    if (set.key().empty() || set.key().size() > 64 || !std::ranges::all_of(set.key(), is_plain)) {
      set.fail("a set's name is that of a file too; use up to 64 ASCII letters, digits, _ and -");
    }
    const SettingsTable table = set.table(set_keys);
    std::optional<SettingsTable> synthetic;
    if (const auto own = table.find("synthetic")) {
      if (!std::holds_alternative<SyntheticData>(problem.data)) {
        own->fail("add a table [data.synthetic], which has the truth and the seed for all sets and may be empty");
      }
      synthetic = own->table({"points", "relative_noise"});
    }
    read_set(table, synthetic, set.key(), needs_readings, random_key(sensor_key, problem.sets.size()), problem);
  }
}

void read_sets(const Setting& data, bool needs_readings, ProblemFile& problem) {
  const std::vector<Setting> entries = data.entries();
  const auto is_set_key = [](const Setting& entry) { return !entry.is_table(); };
  // Beside the keys of a set, a table with another name is rather a misspelt key.
  if (std::ranges::any_of(entries, is_named_set) && std::ranges::none_of(entries, is_set_key)) {
    return read_named_sets(data, needs_readings, problem);
  }
  for (const Setting& entry : entries) {
    if (!is_named_set(entry) || std::ranges::count(entry.entries(), "noise_std", &Setting::key) == 0) continue;
    entry.fail("[data] is a set itself; to have several, give each a name, as in [data.heads]");
  }
  const SettingsTable table = data.table(set_keys);
  std::optional<SettingsTable> synthetic;
  if (const auto own = table.find("synthetic")) synthetic = own->table({"truth", "points", "relative_noise", "seed"});
  read_set(table, synthetic, "", needs_readings, synthetic ? read_synthetic_request(*synthetic, problem) : 0, problem);
}

}  // namespace

void read_data_table(const Setting& data, bool needs_readings, ProblemFile& problem) {
  read_sets(data, needs_readings, problem);
  if (auto* measured = std::get_if<Readings>(&problem.data)) attach_noise(*measured, problem);
}

}  // namespace infem
