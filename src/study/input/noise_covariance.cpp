#include "study/input/noise_covariance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>

#include "form/calculus.hpp"
#include "form/tape.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/number_words.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

/// Every rank holds them twice.
constexpr double max_covariance_entries = 1e8;

void require_small_block(std::size_t size, const Setting& source) {
  if (size <= CovarianceBlock::max_size) return;
  source.fail(
      fmt::format("this correlates {} readings with each other, and the limit is {}; thin them, or split the set", size,
                  CovarianceBlock::max_size));
}

std::vector<CovarianceBlock> whole_matrix(std::vector<double> matrix, const SensorSet& sensors, const Setting& source) {
  const std::size_t size = sensors.reading_count();
  require_small_block(size, source);
  if (matrix.size() != size * size) {
    source.fail(fmt::format("the matrix has {:.0f} rows, and the set has {} readings", std::sqrt(matrix.size()), size));
  }
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double below = matrix[i * size + j], above = matrix[j * size + i];
      if (std::abs(below - above) <= 1e-12 * std::max(matrix[i * size + i], matrix[j * size + j])) continue;
      source.fail(fmt::format(
          "the matrix must be symmetric with a positive diagonal, but [{0}][{1}] is {2} and [{1}][{0}] is {3}", j, i,
          above, below));
    }
  }
  std::vector<CovarianceBlock> blocks(1);
  blocks.front() = {std::vector<std::size_t>(size), std::move(matrix)};
  std::iota(blocks.front().readings.begin(), blocks.front().readings.end(), 0);
  return blocks;
}

class CovarianceFunction {
 public:
  CovarianceFunction(const Setting& given, const SensorSet& sensors, ProblemFile& problem)
      : given_(given), sensors_(sensors) {
    form::Scope scope = problem.scope;
    for (const char* name : {distance, lag}) {
      scope.definitions.erase(name);
      scope.fields.erase(name);
      scope.known_fields.erase(name);
    }
    scope.constants = {distance, lag};
    const form::Expr function = form::parse_scalar(read_source(given, problem), scope);
    tape_ = form::compile({&function, 1});
    for (const form::Symbol& input : tape_.inputs) {
      if (input.kind != form::Symbol::Kind::constant)
        given.fail("this may depend only on the distance r and the time lag");
      (input.name == lag ? holds_lag_ : holds_distance_) = true;
    }
    if (tape_.inputs.empty()) given.fail("this holds neither the distance r nor the time lag; give noise_std instead");
    if (holds_lag_ && sensors.times.empty()) given.fail("this holds the time lag, but the problem has no [time]");
    if (holds_distance_ && !sensors.parts.empty())
      given.fail("regions and boundaries have no distance r; give a matrix");
    slots_.resize(tape_.slot_count());
  }

  /// The sensors whose errors it correlates.
  [[nodiscard]] std::vector<std::vector<std::size_t>> groups(const std::vector<std::string>& labels) const {
    using Key = std::tuple<std::int32_t, double, Point, Point, std::string_view>;
    std::map<Key, std::vector<std::size_t>> members;
    for (std::size_t i = 0; i < sensors_.size(); ++i) {
      Key key;
      auto& [experiment, time, start, end, part] = key;
      if (!sensors_.experiments.empty()) experiment = sensors_.experiments[i];
      if (!holds_lag_ && !sensors_.times.empty()) time = sensors_.times[i];
      if (!holds_distance_ && sensors_.parts.empty()) start = sensors_.places.points[i];
      if (!holds_distance_ && !sensors_.ends.empty()) end = sensors_.ends[i];
      if (!sensors_.parts.empty()) part = labels[i];
      members[key].push_back(i);
    }
    std::vector<std::vector<std::size_t>> all;
    for (auto& [key, group] : members) all.push_back(std::move(group));
    return all;
  }

  [[nodiscard]] std::vector<double> matrix(const std::vector<std::size_t>& group) {
    const std::size_t size = group.size();
    std::vector<double> entries(size * size);
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j <= i; ++j) entries[i * size + j] = entries[j * size + i] = between(group[i], group[j]);
    }
    return entries;
  }

 private:
  static constexpr const char *distance = "r", *lag = "lag";

  /// A line is at its middle.
  [[nodiscard]] double distance_between(std::size_t a, std::size_t b) const {
    const std::vector<Point>&starts = sensors_.places.points, &ends = sensors_.ends.empty() ? starts : sensors_.ends;
    const auto offset = [&](int axis) {
      return (starts[a][axis] - starts[b][axis] + ends[a][axis] - ends[b][axis]) / 2;
    };
    return std::hypot(offset(0), offset(1), offset(2));
  }

  double between(std::size_t a, std::size_t b) {
    const double r = holds_distance_ ? distance_between(a, b) : 0;
    const double time = holds_lag_ ? std::abs(sensors_.times[a] - sensors_.times[b]) : 0;
    for (std::size_t i = 0; i < tape_.inputs.size(); ++i) slots_[i] = tape_.inputs[i].name == lag ? time : r;
    form::evaluate(tape_, slots_);
    const double value = slots_[tape_.first_output()];
    if (!std::isfinite(value)) given_.fail(fmt::format("this is {} at r = {} and lag = {}", value, r, time));
    return value;
  }

  const Setting& given_;
  const SensorSet& sensors_;
  form::Tape tape_;
  std::vector<double> slots_;
  bool holds_distance_ = false, holds_lag_ = false;
};

}  // namespace

std::vector<CovarianceBlock> read_covariance_file(const Setting& file, const SensorSet& sensors, ProblemFile& problem) {
  return whole_matrix(read_symmetric_matrix(read_path(file, problem)), sensors, file);
}

std::vector<CovarianceBlock> read_noise_covariance(const Setting& covariance, const SensorSet& sensors,
                                                   const std::vector<std::string>& labels, ProblemFile& problem) {
  if (covariance.is_list()) {
    const auto matrix = covariance.array();
    if (matrix->shape.size() != 2 || matrix->shape[0] != matrix->shape[1]) covariance.fail_expecting("a square matrix");
    return whole_matrix(matrix->values, sensors, covariance);
  }
  if (!covariance.is_text() && !covariance.is_function())
    covariance.fail_expecting("a matrix, or a function of the distance r and the time lag");
  CovarianceFunction function(covariance, sensors, problem);
  const std::vector<std::vector<std::size_t>> groups = function.groups(labels);
  const std::size_t components = sensors.observed.components.size();
  double entries = 0;
  for (const std::vector<std::size_t>& group : groups) {
    require_small_block(group.size(), covariance);
    entries += static_cast<double>(components * group.size() * group.size());
  }
  if (entries > max_covariance_entries) {
    covariance.fail(fmt::format("this correlates {:.0f} pairs of readings, and the limit is {:.0f}; thin the readings",
                                entries, max_covariance_entries));
  }
  std::vector<CovarianceBlock> blocks;
  for (const std::vector<std::size_t>& group : groups) {
    const std::vector<double> matrix = function.matrix(group);
    for (std::size_t component = 0; component < components; ++component) {
      CovarianceBlock& block = blocks.emplace_back(group, matrix);
      for (std::size_t& reading : block.readings) reading = reading * components + component;
    }
  }
  return blocks;
}

}  // namespace infem
