#include "inference/map_journal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>
#include <type_traits>

#include "inference/approach.hpp"

namespace infem {
namespace {

constexpr auto step_columns = std::tuple{std::pair{"iteration", &NewtonStep::iteration},
                                         std::pair{"cost", &NewtonStep::cost},
                                         std::pair{"misfit", &NewtonStep::misfit},
                                         std::pair{"regularization", &NewtonStep::regularization},
                                         std::pair{"gradient_norm", &NewtonStep::gradient_norm},
                                         std::pair{"cg_iterations", &NewtonStep::cg_iterations},
                                         std::pair{"step_length", &NewtonStep::step_length},
                                         std::pair{"gauss_newton", &NewtonStep::hessian}};
constexpr auto coarse_run_columns = std::tuple{std::pair{"state_dofs", &CoarseRun::state_dofs},
                                               std::pair{"cost", &CoarseRun::cost},
                                               std::pair{"newton_iterations", &CoarseRun::newton_iterations},
                                               std::pair{"cg_iterations", &CoarseRun::cg_iterations},
                                               std::pair{"preconditioner_actions", &CoarseRun::preconditioner_actions},
                                               std::pair{"seconds", &CoarseRun::seconds}};
constexpr auto result_columns = std::tuple{std::pair{"cost", &MapResult::cost},
                                           std::pair{"misfit", &MapResult::misfit},
                                           std::pair{"regularization", &MapResult::regularization},
                                           std::pair{"gradient_norm", &MapResult::gradient_norm},
                                           std::pair{"reference_gradient_norm", &MapResult::reference_gradient_norm},
                                           std::pair{"newton_iterations", &MapResult::newton_iterations},
                                           std::pair{"cg_iterations", &MapResult::cg_iterations},
                                           std::pair{"distance_bound", &MapResult::distance_bound},
                                           std::pair{"informed_directions", &MapResult::informed_directions},
                                           std::pair{"active_bounds", &MapResult::active_bounds}};

template <class Row, class Columns>
void write_rows(StateWriter& writer, const std::string& table, std::span<const Row> rows, const Columns& columns) {
  const auto write_column = [&](const auto& column) {
    std::vector<double> values;
    for (const Row& row : rows) values.push_back(static_cast<double>(row.*column.second));
    writer.array(table + column.first, values);
  };
  std::apply([&](const auto&... column) { (write_column(column), ...); }, columns);
}

template <class Row, class Columns>
std::vector<Row> read_rows(const SavedState& saved, const std::string& table, const Columns& columns) {
  std::vector<Row> rows;
  const auto read_column = [&](const auto& column) {
    const std::vector<double> values = saved.array(table + column.first);
    rows.resize(values.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      auto& entry = rows[i].*column.second;
      entry = static_cast<std::remove_reference_t<decltype(entry)>>(values[i]);
    }
  };
  std::apply([&](const auto&... column) { (read_column(column), ...); }, columns);
  return rows;
}

SearchPosition read_position(const SavedState& saved) {
  return {.level = static_cast<std::int64_t>(saved.number("level")),
          .parameter = saved.vector("parameter"),
          .history = read_rows<NewtonStep>(saved, "history/", step_columns),
          .coarse_runs = read_rows<CoarseRun>(saved, "coarse_levels/", coarse_run_columns),
          .hessian_level = static_cast<std::int64_t>(saved.number("preconditioner/level")),
          .hessian_pairs = saved.integer("preconditioner/pairs")};
}

struct MemoryCopy : StateWriter {
  void array_of_rank(const std::string& name, std::span<const double> values, int /*owner*/) override {
    arrays.emplace_back(name, std::vector(values.begin(), values.end()));
  }
  void vectors(const std::string& /*name*/, std::span<const Vector> /*values*/) override { has_vectors = true; }

  std::vector<std::pair<std::string, std::vector<double>>> arrays;
  bool has_vectors = false;
};

/// A result names its method by a text that lives for ever.
const char* lasting_name(const std::vector<double>& letters) {
  static std::set<std::string> names;
  return names.emplace(letters.begin(), letters.end()).first->c_str();
}

}  // namespace

MapJournal::MapJournal(Checkpoints& checkpoints) : checkpoints_(checkpoints) {
  if (const SavedState* saved = checkpoints.saved()) earlier_ = read_position(*saved);
}

MapResult MapJournal::follow(MapOptions options, bool goes_on, const Locate& locate, const Optimiser& optimiser) {
  if (&checkpoints_ == &Checkpoints::none()) return optimiser(options);
  std::vector<NewtonStep> history = goes_on ? earlier_.value().history : std::vector<NewtonStep>();
  const int earlier_steps = history.empty() ? 0 : history.back().iteration;
  int earlier_actions = 0;
  for (const NewtonStep& row : history) {
    earlier_actions += row.cg_iterations;
    if (options.on_step) options.on_step(row);
  }
  options.max_iterations = std::max(0, options.max_iterations - earlier_steps);
  options.gauss_newton_iterations = std::max(0, options.gauss_newton_iterations - earlier_steps);
  OptimiserMemory memory{.saved = goes_on ? checkpoints_.saved() : nullptr, .write = {}};
  options.memory = &memory;

  const auto on_step = std::exchange(options.on_step, nullptr);
  const auto on_iterate = options.on_iterate;
  options.on_iterate = [&](NewtonStep row, const Vector& parameter) {
    const bool is_new = !goes_on || row.iteration > 0;
    row.iteration += earlier_steps;
    if (is_new) history.push_back(row);
    latest_ = locate(parameter);
    latest_->history = history;
    MemoryCopy copy;
    if (memory.write) memory.write(copy);
    memory_ = std::move(copy.arrays);
    if (copy.has_vectors) memory_.clear();
    is_saved_ = !is_new;
    if (is_new && on_step) on_step(row);
    if (is_new && checkpoints_.is_due()) {
      is_saved_ = true;
      checkpoints_.save([&](StateWriter& writer) {
        write_position(writer);
        if (memory.write) memory.write(writer);
      });
    }
    return !on_iterate || on_iterate(row, parameter);
  };
  MapResult result = optimiser(options);
  result.newton_iterations += earlier_steps;
  result.cg_iterations += earlier_actions;
  if (earlier_steps > 0 && !result.converged()) {
    result.failure = fmt::format("from step {} of the earlier run, {}", earlier_steps, result.failure);
  }
  return result;
}

void MapJournal::write_position(StateWriter& writer) const {
  const SearchPosition& position = latest_.value();
  writer.number("level", static_cast<double>(position.level));
  writer.vector("parameter", position.parameter);
  write_rows<NewtonStep>(writer, "history/", position.history, step_columns);
  write_rows<CoarseRun>(writer, "coarse_levels/", position.coarse_runs, coarse_run_columns);
  writer.number("preconditioner/level", static_cast<double>(position.hessian_level));
  writer.number("preconditioner/pairs", position.hessian_pairs);
}

void MapJournal::write_latest(StateWriter& writer) const {
  write_position(writer);
  for (const auto& [name, values] : memory_) writer.array(name, values);
}

void MapJournal::flush() {
  if (!std::exchange(is_saved_, true)) checkpoints_.save([&](StateWriter& writer) { write_latest(writer); });
}

void MapJournal::finish(const MapResult& result, const MapOptions& options) {
  if (!latest_ || !result.converged()) return flush();
  latest_->parameter = result.point->parameter();
  is_saved_ = true;
  checkpoints_.save([&](StateWriter& writer) {
    write_latest(writer);
    write_rows<MapResult>(writer, "", {&result, 1}, result_columns);
    if (result.largest_curvature) writer.number("largest_curvature", *result.largest_curvature);
    const std::string_view method = result.method;
    writer.array("method", std::vector<double>(method.begin(), method.end()));
    writer.number("rel_tolerance", options.rel_tolerance);
    writer.number("finished", 1);
  });
}

bool holds_map_point(const SavedState& saved, const MapOptions& options) {
  return saved.has("finished") &&
         (saved.number("rel_tolerance") <= options.rel_tolerance ||
          saved.number("gradient_norm") <= options.rel_tolerance * saved.number("reference_gradient_norm"));
}

MapResult restore_map_point(const InverseProblem& problem, const SavedState& saved,
                            const std::function<void(const NewtonStep&)>& on_step) {
  SearchPosition position = read_position(saved);
  if (on_step) std::ranges::for_each(position.history, on_step);
  MapResult result = read_rows<MapResult>(saved, "", result_columns).at(0);
  if (saved.has("largest_curvature")) result.largest_curvature = saved.number("largest_curvature");
  result.method = lasting_name(saved.array("method"));
  result.coarse_runs = std::move(position.coarse_runs);
  result.point = approach(problem, position.parameter);
  return result;
}

}  // namespace infem
