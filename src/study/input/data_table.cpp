#include <fmt/format.h>

#include "study/input/expression_settings.hpp"
#include "study/input/observations.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"

namespace infem {
namespace {

constexpr int max_synthetic_points = 1'000'000;

PointSet random_sensors(const MeshSource& mesh, const Setting& count, std::uint64_t key) {
  PointSet sensors;
  sensors.points = mesh.random_points(count.integer(1, max_synthetic_points), key);
  sensors.origins.assign(sensors.points.size(), count.origin());
  return sensors;
}

void read_synthetic(const SettingsTable& data, ProblemFile& problem) {
  const SettingsTable table = data.at("synthetic").table({"truth", "points", "relative_noise", "seed"});
  SyntheticData synthetic;
  if (const auto truth = table.find("truth")) synthetic.truth = read_field_value(*truth, 1, problem.scope);
  if (const auto noise_std = data.find("noise_std")) {
    if (table.find("relative_noise")) noise_std->fail("data.synthetic.relative_noise is given too; keep one of them");
    synthetic.noise_std = noise_std->positive();
  } else {
    synthetic.relative_noise = table.at("relative_noise", "give it, or an absolute data.noise_std").positive();
  }
  synthetic.truth_key = read_random_key(table, RandomStream::truth);
  synthetic.noise_key = read_random_key(table, RandomStream::noise);
  problem.model.sensors =
      random_sensors(problem.model.mesh, table.at("points"), read_random_key(table, RandomStream::sensors));
  problem.data = std::move(synthetic);
}

void read_measured(const SettingsTable& data, const std::filesystem::path& folder, ProblemFile& problem) {
  const Setting file = data.at("file", "name a CSV file of readings, or ask for data.synthetic");
  const double noise_std = data.at("noise_std", "give the standard deviation of a reading's error").positive();
  const std::filesystem::path path = read_path(file, folder);
  Observations observations = read_observations(path, problem.model.mesh.dimension, problem.model.pde.state.components);
  problem.data_file = path;
  problem.model.sensors = std::move(observations.sensors);
  problem.data = Readings{std::move(observations.values), noise_std};
  problem.notes.insert(problem.notes.end(), observations.notes.begin(), observations.notes.end());
}

}  // namespace

void read_data_table(const Setting& data, const std::filesystem::path& folder, ProblemFile& problem) {
  const SettingsTable table = data.table({"file", "observe", "noise_std", "synthetic"});
  const std::string& state = problem.model.pde.state.name;
  if (const auto observe = table.find("observe"); observe && trimmed(observe->text()) != state) {
    observe->fail(fmt::format("observing {} is not supported by this version; only the state, {}, can be observed",
                              excerpt(observe->text()), excerpt(state)));
  }
  if (const auto synthetic = table.find("synthetic")) {
    if (table.find("file")) synthetic->fail("data.file is given too; keep one of them");
    read_synthetic(table, problem);
  } else {
    read_measured(table, folder, problem);
  }
}

}  // namespace infem
