#include "study/input/set_reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "infem/errors.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/noise_table.hpp"
#include "study/input/observations.hpp"
#include "study/input/pixels.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"
#include "study/input/whole_field.hpp"

namespace infem {
namespace {

constexpr int max_synthetic_points = 1'000'000;

class SetReader {
 public:
  SetReader(SettingsTable table, std::optional<SettingsTable> synthetic, std::string name, bool needs_readings,
            ProblemFile& problem)
      : table_(std::move(table)),
        synthetic_(std::move(synthetic)),
        needs_readings_(needs_readings),
        problem_(problem),
        set_{.name = std::move(name), .labels = {}, .noise_std = {}} {}

  void read(std::uint64_t sensor_key) {
    read_kind();
    sensors_.observed = read_observed();
    if (is_synthetic()) read_synthetic_noise();
    if (sensors_.kind == Kind::region || sensors_.kind == Kind::boundary) {
      read_parts();
    } else if (table_.find("over")) {
      read_field();
    } else if (table_.find("grid") || table_.find("axes")) {
      read_gridded();
    } else {
      read_places(sensor_key);
    }
    if (const auto noise = table_.find("noise")) set_.noise = read_noise_table(*noise, sensors_, set_.labels, problem_);
    if (const auto relative = synthetic("relative_noise"); relative && set_.noise && set_.noise->is_multiplicative) {
      relative->fail("multiplicative noise is relative already; give its size as noise_std");
    }
    problem_.model.sensors.push_back(std::move(sensors_));
    problem_.sets.push_back(std::move(set_));
  }

 private:
  using Kind = SensorSet::Kind;

  void read_kind() {
    const Names ways = {"average", "integral", "over", "grid", "axes"};
    for (auto way = ways.begin(); way != ways.end(); ++way) {
      if (table_.find(*way))
        table_.refuse({way + 1, ways.end()}, fmt::format("`{}` is given too; keep one of them", *way));
    }
    if (const auto average = table_.find("average")) {
      sensors_.kind =
          average->choice<Kind>({{"borehole", Kind::borehole}, {"region", Kind::region}, {"boundary", Kind::boundary}});
    } else if (const auto integral = table_.find("integral")) {
      sensors_.kind =
          integral->choice<Kind>({{"ray", Kind::ray}, {"region", Kind::region}, {"boundary", Kind::boundary}});
      sensors_.is_total = true;
    }
  }

  void read_places(std::uint64_t sensor_key) {
    table_.refuse({"on"}, R"(this goes with average = "region" or "boundary", an `integral`, `over` or a grid)");
    if (table_.find("points")) {
      read_listed();
    } else {
      table_.refuse({"value", "ends"}, R"(this goes with `points`, or `value` with average = "region" or "boundary")");
      is_synthetic() ? read_synthetic_places(sensor_key) : read_measured();
    }
    if (const auto snap = table_.find("snap")) sensors_.places.snap = snap->positive();
    if (sensors_.kind != Kind::ray) return;
    table_.refuse({"snap"}, "a ray may start and end outside the mesh");
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      if (sensors_.places.points[i] != sensors_.ends[i]) continue;
      throw InputError(sensors_.places.origins[i] + ": this ray has no length; give it another end");
    }
  }

  [[nodiscard]] bool has_ends() const { return sensors_.kind == Kind::borehole || sensors_.kind == Kind::ray; }
  /// Then the table `noise` gives all of the errors.
  [[nodiscard]] bool does_without_noise_std() const {
    return !table_.find("noise_std") && table_.find("noise") && gives_errors(table_.at("noise"));
  }
  [[nodiscard]] bool is_synthetic() const { return std::holds_alternative<SyntheticData>(problem_.data); }
  [[nodiscard]] int components() const { return static_cast<int>(sensors_.observed.components.size()); }
  [[nodiscard]] std::optional<Setting> synthetic(std::string_view key) const {
    return synthetic_ ? synthetic_->find(key) : std::nullopt;
  }
  /// For each component.
  [[nodiscard]] std::vector<double> common_noise() const {
    if (does_without_noise_std()) return std::vector<double>(components(), 0.0);
    const Setting noise = table_.at("noise_std", "give the standard deviation of a reading's error");
    if (!noise.is_list()) return std::vector<double>(components(), noise.positive());
    std::vector<double> values;
    for (const Setting& entry : noise.list(components(), "numbers, one for each component"))
      values.push_back(entry.positive());
    return values;
  }

  /// Comes once the sensors have their places, and before any readings.
  void place_in_survey(const OccasionColumns& columns = {}) {
    const bool has_values = !is_synthetic() && (table_.find("file") || table_.find("grid") || table_.find("value"));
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
    return read_quantity(table_.at("observe", advice), problem_,
                         sensors_.kind == Kind::boundary || sensors_.kind == Kind::ray);
  }

  void read_synthetic_noise() {
    const auto relative = synthetic("relative_noise");
    if (const auto noise_std = table_.find("noise_std")) {
      if (relative) noise_std->fail(relative->path() + " is given too; keep one of them");
      set_.noise_std = common_noise();
    } else if (synthetic_ && (relative || !does_without_noise_std())) {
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
        .has_ends = has_ends(),
        .has_times = problem_.model.pde.time.has_value(),
        .has_experiments = !problem_.model.experiments.empty()};
    for (const auto& [column, title] : layout.titles) {
      if (column == "t" && !layout.has_times) table_.at("columns").fail("t is given, but there is no table [time]");
      if (column == "experiment" && !layout.has_experiments)
        table_.at("columns").fail("experiment is given, but there are no [experiments]");
      if (layout.has_ends || !column.ends_with("_end")) continue;
      table_.at("columns").fail(
          column +
          R"( is the end of a borehole or a ray; add average = "borehole" or integral = "ray", or take it out)");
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
    if (has_ends()) points.fail_expecting("a file with the ends of the boreholes or rays");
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
    if (has_ends()) {
      const Setting ends = table_.at("ends", "give the other end of each borehole or ray");
      sensors_.ends = read_points(ends, dimension).points;
      if (sensors_.ends.size() != sensors_.size()) ends.fail_expecting(fmt::format("{} points", sensors_.size()));
    } else {
      table_.refuse({"ends"}, R"(this goes with average = "borehole" or integral = "ray")");
    }
    if (const auto count = synthetic("points")) count->fail(points.path() + " is given too; keep one of them");
    place_in_survey();
    if (is_synthetic()) return table_.refuse({"value"}, "data are either all measured or all synthetic");
    read_listed_readings();
  }

  /// For each reading, from [sensor][component] or a flat list; if it `repeats`, also from one for all sensors.
  [[nodiscard]] std::vector<double> for_each_reading(const Setting& setting, bool repeats) const {
    const auto array = setting.array(true);
    if (pixels_ && (!repeats || array->shape.size() > 1)) return pixels_->select(setting, repeats_[0], repeats_[2]);
    const std::size_t count = sensors_.reading_count(), width = components(), size = array->values.size();
    const bool is_whole =
        !pixels_ && size == count &&
        (array->shape.size() < 2 || array->shape.front() == sensors_.size() || is_by_occasion(array->shape));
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
    if (!needs_readings_ && !table_.find("value")) return leave_readings_missing();
    const Setting given = table_.at("value", "give the readings");
    add_readings(for_each_reading(given, false), given);
  }

  void leave_readings_missing() {
    auto& readings = std::get<Readings>(problem_.data);
    readings.values.resize(readings.values.size() + sensors_.reading_count(), NAN);
    readings.noise_std.resize(readings.values.size(), NAN);
  }

  /// For each of the `values`.
  [[nodiscard]] std::vector<double> listed_noise(const std::vector<double>& values) const {
    if (does_without_noise_std()) return std::vector<double>(values.size(), 0.0);
    const Setting noise = table_.at("noise_std", "give the standard deviation of a reading's error");
    if (noise.is_number()) static_cast<void>(noise.positive());
    std::vector<double> noise_std = for_each_reading(noise, true);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (std::isnan(values[i]) || (noise_std[i] >= 1e-150 && noise_std[i] <= 1e150)) continue;
      noise.fail(fmt::format("expected positive numbers from 1e-150 to 1e150, but sensor {} has {}", i / components(),
                             noise_std[i]));
    }
    return noise_std;
  }

  void add_readings(const std::vector<double>& values, const Setting& source) {
    auto& readings = std::get<Readings>(problem_.data);
    std::ranges::copy(listed_noise(values), std::back_inserter(readings.noise_std));
    std::ranges::copy(values, std::back_inserter(readings.values));
    set_.skipped = std::ranges::count_if(values, [](double value) { return std::isnan(value); });
    if (std::cmp_equal(set_.skipped, values.size()))
      source.fail("every reading is NaN, which stands for a missing one");
    if (set_.skipped > 0) {
      problem_.notes.push_back(fmt::format("{}: skipped {} that are NaN", source.origin(), set_.skipped));
    }
  }

  /// Of a set whose places follow from the `key`.
  void refuse_places(const char* key) const {
    const std::string reason = fmt::format("`{}` is given too; keep one of them", key);
    table_.refuse({"file", "points", "ends", "snap"}, reason);
    if (std::string_view(key) != "grid") table_.refuse({"columns"}, "this goes with a file, and there is none");
    if (const auto points = synthetic("points")) points->fail(reason);
    if (is_synthetic()) table_.refuse({"value", "grid"}, "data are either all measured or all synthetic");
  }

  void refuse_repeats() const {
    table_.refuse({"times", "experiments"},
                  "these data are one snapshot; give its `t` and `experiment`, and a set for each");
  }

  void read_gridded() {
    const auto file = table_.find("grid");
    refuse_places(file ? "grid" : "axes");
    if (file) {
      table_.refuse({"value"}, "`grid` is given too; keep one of them");
      refuse_repeats();
    }
    sensors_.places = pixels_.emplace(table_, components(), problem_).places();
    place_in_survey();
    if (is_synthetic()) return;
    file ? add_readings(pixels_->file_values(), *file) : read_listed_readings();
  }

  void read_field() {
    refuse_places("over");
    if (const auto relative = synthetic("relative_noise")) relative->fail("a whole field needs a noise_std");
    if (const auto noise = table_.find("noise"); noise && gives_errors(*noise)) {
      noise->fail("the noise of a whole field is white, and has its size in noise_std");
    }
    const bool is_measured = !is_synthetic() && (needs_readings_ || table_.find("value"));
    if (is_measured) refuse_repeats();
    WholeField field = read_whole_field(table_, components(), is_measured, problem_);
    sensors_.places = std::move(field.places);
    place_in_survey();
    if (!is_synthetic() && !is_measured) return leave_readings_missing();
    const std::vector<double> intensities = common_noise();
    std::vector<double> noise_std;
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      const double weight = field.weights[i / repeats_[2] % repeats_[1]];
      for (const double intensity : intensities) noise_std.push_back(intensity / std::sqrt(weight));
    }
    if (is_synthetic()) {
      set_.noise_std = std::move(noise_std);
      return;
    }
    auto& readings = std::get<Readings>(problem_.data);
    std::ranges::copy(field.values, std::back_inserter(readings.values));
    std::ranges::copy(noise_std, std::back_inserter(readings.noise_std));
  }

  void read_measured() {
    const Setting file =
        table_.at("file", "name a CSV file of readings, list `points` and their `value`, or ask for data.synthetic");
    table_.refuse({"times", "experiments"}, "a file has a row for each reading, with the columns t and experiment");
    const std::vector<double> common =
        table_.find("noise_std") || does_without_noise_std() ? common_noise() : std::vector<double>(components(), NAN);
    const SensorRows rows = read_file(file, components());
    if (rows.noise_std.empty() && !does_without_noise_std()) {
      static_cast<void>(
          table_.at("noise_std", "give the standard deviation of a reading's error, here or in a column"));
    } else if (table_.find("noise_std")) {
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
                  "a mean or an integral over a region or a boundary has its readings in `value`");
    if (const auto points = synthetic("points")) points->fail("a mean over a region or a boundary has no points");
    const Parts parts = sensors_.kind == Kind::region ? Parts::cells : Parts::outer_faces;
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
  std::optional<Pixels> pixels_;
  std::array<std::size_t, 3> repeats_{};  // see `read_occasions`
};

}  // namespace

void read_set(const SettingsTable& table, const std::optional<SettingsTable>& synthetic, const std::string& name,
              bool needs_readings, std::uint64_t sensor_key, ProblemFile& problem) {
  SetReader(table, synthetic, name, needs_readings, problem).read(sensor_key);
}

}  // namespace infem
