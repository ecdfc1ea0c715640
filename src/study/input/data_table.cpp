#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/observations.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr int max_synthetic_points = 1'000'000;
constexpr std::size_t max_sets = 256;

const Names set_keys = {"file", "columns",   "points",    "ends", "observe", "average",    "on",         "value",
                        "snap", "noise_std", "synthetic", "t",    "times",   "experiment", "experiments"};

/// Reads one set of sensors and appends it to the problem.
class SetReader {
 public:
  /// `synthetic` is the set's own table of that name, if it has one.
  SetReader(SettingsTable table, std::optional<SettingsTable> synthetic, std::string name, bool needs_readings,
            ProblemFile& problem)
      : table_(std::move(table)),
        synthetic_(std::move(synthetic)),
        needs_readings_(needs_readings),
        problem_(problem),
        set_{.name = std::move(name), .labels = {}, .noise_std = {}} {}

  void read(std::uint64_t sensor_key) {
    using Kind = SensorSet::Kind;
    if (const auto average = table_.find("average")) {
      sensors_.kind =
          average->choice<Kind>({{"borehole", Kind::borehole}, {"region", Kind::region}, {"boundary", Kind::boundary}});
    }
    sensors_.observed = read_observed();
    if (is_synthetic()) read_synthetic_noise();
    if (sensors_.kind == Kind::region || sensors_.kind == Kind::boundary) {
      read_parts();
    } else {
      table_.refuse({"on"}, R"(this goes with average = "region" or "boundary")");
      if (table_.find("points")) {
        read_listed();
      } else {
        table_.refuse({"value", "ends"},
                      R"(this goes with `points`, or `value` with average = "region" or "boundary")");
        is_synthetic() ? read_synthetic_places(sensor_key) : read_measured();
      }
      if (const auto snap = table_.find("snap")) sensors_.places.snap = snap->positive();
    }
    problem_.model.sensors.push_back(std::move(sensors_));
    problem_.sets.push_back(std::move(set_));
  }

 private:
  [[nodiscard]] bool is_synthetic() const { return std::holds_alternative<SyntheticData>(problem_.data); }
  [[nodiscard]] int components() const { return static_cast<int>(sensors_.observed.components.size()); }
  [[nodiscard]] std::optional<Setting> synthetic(std::string_view key) const {
    return synthetic_ ? synthetic_->find(key) : std::nullopt;
  }
  /// For each component.
  [[nodiscard]] std::vector<double> common_noise() const {
    const Setting noise = table_.at("noise_std", "give the standard deviation of a reading's error");
    if (!noise.is_list()) return std::vector<double>(components(), noise.positive());
    std::vector<double> values;
    for (const Setting& entry : noise.list(components(), "numbers, one for each component"))
      values.push_back(entry.positive());
    return values;
  }

  /// Comes once the sensors have their places, and before any readings.
  void place_in_survey(const OccasionColumns& columns = {}) {
    const bool has_values = !is_synthetic() && (table_.find("file") || table_.find("value"));
    const Unsaid unsaid = has_values ? Unsaid::is_an_error : Unsaid::every_experiment;
    repeats_ = read_occasions(table_, columns, unsaid, problem_.model, sensors_, set_.labels);
  }

  /// Whether readings of this shape are [experiment][sensor][time][component], but for axes of length 1.
  [[nodiscard]] bool is_by_occasion(std::vector<std::size_t> shape) const {
    std::vector<std::size_t> wanted = {repeats_[0], repeats_[1], repeats_[2], sensors_.observed.components.size()};
    std::erase(shape, 1);
    std::erase(wanted, 1);
    return shape == wanted;
  }

  FieldValue read_observed() {
    const std::vector<StateDescription>& states = problem_.model.pde.states;
    if (states.size() == 1 && !table_.find("observe")) {
      return {form::field_value(states[0].name, states[0].components).entries(), table_.self().origin()};
    }
    const std::string advice = fmt::format("say what the sensors read: one of the states {}, or an expression of them",
                                           fmt::join(problem_.state_names(), ", "));
    return read_quantity(table_.at("observe", advice), problem_, sensors_.kind == SensorSet::Kind::boundary);
  }

  void read_synthetic_noise() {
    const auto relative = synthetic("relative_noise");
    if (const auto noise_std = table_.find("noise_std")) {
      if (relative) noise_std->fail(relative->path() + " is given too; keep one of them");
      set_.noise_std = common_noise();
    } else if (synthetic_) {
      set_.relative_noise =
          synthetic_->at("relative_noise", "give it, or an absolute " + table_.self().path() + ".noise_std").positive();
    } else {
      set_.noise_std = common_noise();
    }
  }

  SensorRows read_file(const Setting& file, int value_count) {
    const TableLayout layout{
        .titles = read_column_titles(table_.find("columns"), {"x", "y", "z", "x_end", "y_end", "z_end", "value",
                                                              "noise_std", "name", "t", "experiment"}),
        .has_ends = sensors_.kind == SensorSet::Kind::borehole,
        .has_times = problem_.model.pde.time.has_value(),
        .has_experiments = !problem_.model.experiments.empty()};
    for (const auto& [column, title] : layout.titles) {
      if (column == "t" && !layout.has_times) table_.at("columns").fail("t is given, but there is no table [time]");
      if (column == "experiment" && !layout.has_experiments)
        table_.at("columns").fail("experiment is given, but there are no [experiments]");
      if (layout.has_ends || !column.ends_with("_end")) continue;
      table_.at("columns").fail(column + " is the end of a borehole; add average = \"borehole\", or take it out");
    }
    SensorRows rows = read_observations(read_path(file, problem_), problem_.model.mesh.dimension, value_count, layout);
    problem_.notes.insert(problem_.notes.end(), rows.notes.begin(), rows.notes.end());
    sensors_.places = std::move(rows.sensors);
    sensors_.ends = std::move(rows.ends);
    set_.labels = std::move(rows.labels);
    set_.skipped = rows.skipped;
    place_in_survey(rows.occasions);
    return rows;
  }

  void read_synthetic_places(std::uint64_t key) {
    if (const auto file = table_.find("file")) {
      (synthetic_ ? synthetic_->self() : *file)
          .fail(file->path() +
                " is given too, and data are either all measured or all synthetic; synthetic.points can name a file of "
                "places");
    }
    if (!synthetic_) table_.self().fail("the data are synthetic, so this set needs synthetic.points");
    const Setting points = synthetic_->at("points");
    if (points.is_text() && !trimmed(points.text()).empty() &&
        points.text().find_first_not_of("0123456789") != std::string::npos) {
      read_file(points, 0);
      return;
    }
    if (sensors_.kind == SensorSet::Kind::borehole) points.fail_expecting("a file with the ends of the boreholes");
    if (points.is_list())
      points.fail("this is a count or a file; a list of points goes in " + table_.self().path() + ".points");
    table_.refuse({"columns"}, "this goes with a file, and there is none");
    sensors_.places.points = problem_.model.mesh.random_points(points.integer(1, max_synthetic_points), key);
    sensors_.places.origins.assign(sensors_.places.points.size(), points.origin());
    place_in_survey();
  }

  /// Sensors whose places, and readings, are in the table itself.
  void read_listed() {
    table_.refuse({"file", "columns"}, "`points` is given too; keep one of them");
    const Setting points = table_.at("points");
    const int dimension = problem_.model.mesh.dimension;
    sensors_.places = read_points(points, dimension);
    if (sensors_.size() == 0) points.fail_expecting("at least one point");
    if (sensors_.kind == SensorSet::Kind::borehole) {
      const Setting ends = table_.at("ends", "give the other end of each borehole");
      sensors_.ends = read_points(ends, dimension).points;
      if (sensors_.ends.size() != sensors_.size()) ends.fail_expecting(fmt::format("{} points", sensors_.size()));
    } else {
      table_.refuse({"ends"}, "this goes with average = \"borehole\"");
    }
    if (const auto count = synthetic("points")) count->fail(points.path() + " is given too; keep one of them");
    place_in_survey();
    if (is_synthetic()) return table_.refuse({"value"}, "data are either all measured or all synthetic");
    read_listed_readings();
  }

  /// For each reading, from [sensor][component] or a flat list; if it `repeats`, also from one for all sensors.
  [[nodiscard]] std::vector<double> for_each_reading(const Setting& setting, bool repeats) const {
    const auto array = setting.array(true);
    const std::size_t count = sensors_.reading_count(), width = components(), size = array->values.size();
    const bool is_whole = size == count && (array->shape.size() < 2 || array->shape.front() == sensors_.size() ||
                                            is_by_occasion(array->shape));
    if (!is_whole && !(repeats && array->shape.size() < 2 && (size == 1 || size == width))) {
      setting.fail(fmt::format("expected a number for each of {}{} sensors{}{}, but found {}",
                               repeats_[0] > 1 ? fmt::format("{} experiments, ", repeats_[0]) : "", repeats_[1],
                               repeats_[2] > 1 ? fmt::format(", {} times", repeats_[2]) : "",
                               width > 1 ? fmt::format(" and {} components", width) : "",
                               array->shape.empty() ? "one" : fmt::to_string(fmt::join(array->shape, " by "))));
    }
    std::vector<double> numbers(count);
    for (std::size_t i = 0; i < count; ++i) numbers[i] = array->values[i % size];
    return numbers;
  }

  void read_listed_readings() {
    auto& readings = std::get<Readings>(problem_.data);
    if (!needs_readings_ && !table_.find("value")) {
      readings.values.resize(readings.values.size() + sensors_.reading_count(), NAN);
      readings.noise_std.resize(readings.values.size(), NAN);
      return;
    }
    const Setting given = table_.at("value", "give the readings");
    const std::vector<double> values = for_each_reading(given, false);
    const Setting noise = table_.at("noise_std", "give the standard deviation of a reading's error");
    if (noise.is_number()) static_cast<void>(noise.positive());
    const std::vector<double> noise_std = for_each_reading(noise, true);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i])) {
        ++set_.skipped;
      } else if (!(noise_std[i] >= 1e-150 && noise_std[i] <= 1e150)) {
        noise.fail(fmt::format("expected positive numbers from 1e-150 to 1e150, but sensor {} has {}", i / components(),
                               noise_std[i]));
      }
    }
    if (std::cmp_equal(set_.skipped, values.size())) given.fail("every reading is NaN, which stands for a missing one");
    if (set_.skipped > 0) {
      problem_.notes.push_back(fmt::format("{}: skipped {} that are NaN", given.origin(), set_.skipped));
    }
    std::ranges::copy(values, std::back_inserter(readings.values));
    std::ranges::copy(noise_std, std::back_inserter(readings.noise_std));
  }

  void read_measured() {
    const Setting file =
        table_.at("file", "name a CSV file of readings, list `points` and their `value`, or ask for data.synthetic");
    table_.refuse({"times", "experiments"}, "a file has a row for each reading, with the columns t and experiment");
    const std::vector<double> common =
        table_.find("noise_std") ? common_noise() : std::vector<double>(components(), NAN);
    const SensorRows rows = read_file(file, components());
    if (rows.noise_std.empty()) {
      static_cast<void>(
          table_.at("noise_std", "give the standard deviation of a reading's error, here or in a column"));
    } else if (!std::isnan(common.front())) {
      problem_.notes.push_back(table_.at("noise_std").origin() + ": used only where the file's column gives none");
    }
    auto& readings = std::get<Readings>(problem_.data);
    for (std::size_t i = 0; i < rows.values.size(); ++i) {
      const double noise =
          rows.noise_std.empty() || std::isnan(rows.noise_std[i]) ? common[i % components()] : rows.noise_std[i];
      if (std::isnan(noise) && !std::isnan(rows.values[i])) {
        throw InputError(
            fmt::format("{}: this reading has no noise_std; fill it in, or give {}.noise_std for such rows",
                        sensors_.places.origins[i / components()], table_.self().path()));
      }
      readings.values.push_back(rows.values[i]);
      readings.noise_std.push_back(noise);
    }
  }

  void read_parts() {
    table_.refuse({"file", "columns", "points", "ends", "snap"},
                  "a mean over a region or a boundary has its readings in `value`");
    if (const auto points = synthetic("points")) points->fail("a mean over a region or a boundary has no points");
    const Parts parts = sensors_.kind == SensorSet::Kind::region ? Parts::cells : Parts::outer_faces;
    for (const GivenName& name : read_part_names(table_.at("on", "name what each mean is taken over"))) {
      sensors_.parts.push_back(select_named({name}, parts, problem_));
      set_.labels.push_back(name.name);
    }
    place_in_survey();
    if (is_synthetic()) return table_.refuse({"value"}, "data are either all measured or all synthetic");
    read_listed_readings();
  }

  SettingsTable table_;
  std::optional<SettingsTable> synthetic_;
  bool needs_readings_;
  ProblemFile& problem_;
  DataSet set_;
  SensorSet sensors_;
  std::array<std::size_t, 3> repeats_{};  // see `read_occasions`
};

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
  return read_random_key(table, RandomStream::sensors);
}

/// As keys of a set, `points` and `ends` are never tables, so they are free as names.
bool is_named_set(const Setting& entry) {
  const std::string& key = entry.key();
  return entry.is_table() && (key == "points" || key == "ends" || std::ranges::count(set_keys, key) == 0);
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
    SetReader(table, synthetic, set.key(), needs_readings, problem).read(random_key(sensor_key, problem.sets.size()));
  }
}

}  // namespace

void read_data_table(const Setting& data, bool needs_readings, ProblemFile& problem) {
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
  SetReader(table, synthetic, "", needs_readings, problem)
      .read(synthetic ? read_synthetic_request(*synthetic, problem) : 0);
}

}  // namespace infem
