#include "api/problem_parts.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <omp.h>

#include <algorithm>
#include <cmath>

#include "api/arrays.hpp"
#include "api/document.hpp"
#include "api/request.hpp"
#include "base/host_limits.hpp"
#include "base/printable.hpp"
#include "base/random.hpp"
#include "infem/errors.hpp"
#include "study/input/tables.hpp"
#include "study/input/text_file.hpp"
#include "study/synthetic_data.hpp"
#include "study/text/reports.hpp"

namespace infem::api {
namespace {

std::vector<StageRequest> stages_of_program(const ProblemFile& file, double parameter_dofs) {
  std::vector<StageRequest> stages = stages_of_run(file, parameter_dofs);
  std::ranges::copy(stages_of_forward(file, parameter_dofs), std::back_inserter(stages));
  return stages;
}

void append_numbers(const TomlValue& value, Numbers& numbers) {
  if (value.program && value.program->array) {
    std::ranges::copy(value.program->array->values, std::back_inserter(numbers));
    return;
  }
  numbers.push_back(value.real + static_cast<double>(value.integer));
  for (const TomlValue& child : value.children) append_numbers(child, numbers);
}

StudyRequest agreed_request(const Definition& definition, const Hardware& hardware, const Communicator& ranks) {
  StudyRequest request = make_request(definition, hardware, ranks);
  if (ranks.size() == 1) return request;
  require_same_on_all_ranks(Numbers{static_cast<double>(request.document.children.size())}, "the problem", ranks);
  for (const TomlValue& table : request.document.children) {
    Numbers numbers;
    append_numbers(table, numbers);
    require_same_on_all_ranks(numbers, table.key.c_str(), ranks);
  }
  return request;
}

}  // namespace

const Numbering& NumberedModel::parameters() const {
  return parameters_ ? *parameters_ : parameters_.emplace(model.parameter_numbering());
}

const Numbering& NumberedModel::states() const { return states_ ? *states_ : states_.emplace(model.state_numbering()); }

Problem::Parts::Parts(Team ranks, const Definition& definition, Hardware asked, const std::shared_ptr<Log>& log)
    : team(std::move(ranks)),
      hardware_request(std::move(asked)),
      narrator(log, team.ranks()),
      request(agreed_request(definition, hardware_request, team.ranks())),
      setup(request, stages_of_program, team.ranks(), narrator, Purpose::program) {
  setup.require_room();
  setup.build_model();
  describe();
  make_readings();
}

void Problem::Parts::describe() {
  const ProblemSummary& summary = setup.problem();
  const HardwareSummary placed = setup.hardware();
  hardware = make_report(placed, hardware_request, team.ranks().rank());
  description = printable(problem_report(summary, placed));
  description.erase(description.find_last_not_of('\n') + 1);

  std::int64_t offset = 0;
  for (const auto& [field, dofs] : summary.states) {
    const int components = is_vector_family(field.family) ? 1 : field.components;
    fields.push_back(
        {field.name, name_of(field.family), true, field.order, components, offset, dofs / components, false, {}});
    offset += dofs;
  }
  offset = 0;
  for (const ParameterSummary& parameter : summary.parameters) {
    const ParameterDescription& field = parameter.description;
    fields.push_back({field.name, space_name(field), false, field.order, field.components, offset,
                      parameter.dofs / field.components, field.faces.has_value(),
                      field.regions ? field.regions->names : std::vector<std::string>()});
    offset += parameter.dofs;
  }

  offset = 0;
  const std::size_t dimension = summary.mesh.dimension;
  for (const SensorSet& set : setup.file().model.sensors) {
    const DataSet& given = setup.file().sets[sensors.size()];
    sensors.push_back({given.name, offset, static_cast<std::int64_t>(set.size()),
                       static_cast<int>(set.observed.components.size()), to_array(set.places.points, dimension),
                       to_array(set.ends, dimension), given.labels, set.times, set.experiments});
    offset += static_cast<std::int64_t>(set.reading_count());
  }
}

void Problem::Parts::make_readings() {
  const ProblemFile& file = setup.file();
  if (const auto* measured = std::get_if<Readings>(&file.data)) {
    readings = *measured;
    return;
  }
  const auto& given = std::get<SyntheticData>(file.data).truth;
  if (!std::ranges::all_of(given, &std::optional<FieldValue>::has_value))
    require_prior("synthetic data without a truth");
  run_stage(stage::synthetic_data, [&] {
    const PdeModel& model = setup.model();
    const Vector parameter = true_parameter(model, file);
    readings = add_noise(model.predict(parameter), file);
    truth = numbered()->parameters().gather(parameter);
  });
}

// Another problem, or another calling thread, may have set another number.
void Problem::Parts::use_own_threads() const { omp_set_num_threads(setup.own_threads()); }

void Problem::Parts::run_stage(const char* stage, const std::function<void()>& work) {
  use_own_threads();
  bool has_left_card = false;
  setup.run_stage(stage, work, [&] {
    last = {};
    inverse_problem_.reset();
    numbered_.reset();
    has_left_card = true;
  });
  if (has_left_card) hardware = make_report(setup.hardware(), hardware_request, team.ranks().rank());
}

StageSummary Problem::Parts::run_timed(const char* stage, const std::function<void()>& work) {
  const Stopwatch clock;
  narrator.restart_clock();
  setup.log().forget();
  const SolveCounts before = setup.solve_counts();
  run_stage(stage, work);
  const SolveCounts after = setup.solve_counts();
  const StageSummary summary{
      .name = stage,
      .seconds = team.ranks().max(clock.seconds()),
      .peak_memory_bytes = team.ranks().max(peak_memory_bytes()),
      .counts = {after.fine_solves - before.fine_solves, after.krylov_iterations - before.krylov_iterations}};
  narrator.stage_finished(summary);
  return summary;
}

std::uint64_t Problem::Parts::random_key_of(std::int64_t seed, RandomStream stream) const {
  require_same_on_all_ranks(Numbers{static_cast<double>(seed)}, "the seed", team.ranks());
  if (seed < 0) throw InputError(fmt::format("the seed is {}, but it must not be negative", seed));
  return random_key(seed, static_cast<std::uint64_t>(stream));
}

const std::shared_ptr<const NumberedModel>& Problem::Parts::numbered() {
  if (!numbered_) numbered_ = std::make_shared<NumberedModel>(setup.model());
  return numbered_;
}

const InverseProblem& Problem::Parts::inverse_problem() {
  if (!inverse_problem_) inverse_problem_ = setup.model().inverse_problem(readings);
  return *inverse_problem_;
}

const NumberedModel& Problem::Parts::whole_model() {
  if (team.ranks().size() == 1) return *numbered();
  if (whole_) return *whole_;
  ProblemFile file = setup.file();
  keep_only_prior_means(file);
  file.model.sensors.clear();
  whole_ = std::make_shared<NumberedModel>(PdeModel(file.model, Communicator::self(), {}, Reporter::silent()));
  return *whole_;
}

void Problem::Parts::require_vector(NumbersView numbers, std::int64_t size, const char* name, bool many) const {
  require_same_on_all_ranks(numbers, name, team.ranks());
  team.ranks().agree_on_errors([&] { require_finite_vector(numbers, size, name, many); });
}

void Problem::Parts::require_prior(const char* caller) const {
  if (!setup.file().has_priors) throw InputError(fmt::format("{} needs a prior, and the problem has none", caller));
}

void Problem::Parts::require_prior_and_readings(const char* caller) const {
  require_prior(caller);
  if (std::ranges::any_of(readings.values, [](double value) { return !std::isnan(value); })) return;
  throw InputError(fmt::format(
      "{} needs readings, and the problem has none; give its data a `value`, a `file` or `synthetic`", caller));
}

std::shared_ptr<const Linearization> Problem::Parts::point_at(NumbersView parameter) {
  require_vector(parameter, setup.problem().parameter_dofs, "the parameter");
  if (!team.ranks().any(!std::ranges::equal(parameter, last.parameter) || last.recomputes != setup.recomputes()))
    return last.point;
  const Vector at = numbered()->parameters().scatter(parameter);
  // A linear solve has no use for the last point, which is large.
  const auto nearby = setup.model().is_linear() ? nullptr : last.point;
  last = {};
  std::shared_ptr<const Linearization> point;
  try {
    point = inverse_problem().linearize(at, {});  // from no guess, so that it does not depend on earlier calls
  } catch (const SolveError&) {
    if (!nearby) throw;
    point = inverse_problem().linearize(at, {.nearby = nearby.get()});
  }
  last = {{parameter.begin(), parameter.end()}, point, setup.recomputes()};
  return point;
}

const Field& Problem::Parts::field(const std::string& name) const {
  if (const auto found = std::ranges::find(fields, name, &Field::name); found != fields.end()) return *found;
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field::name);
  throw InputError(fmt::format("there is no field {}; the fields are {}", excerpt(name), fmt::join(names, ", ")));
}

TomlValue Problem::Parts::table_with(const char* key, const Value& options) const {
  TomlValue table = to_document(options);
  const auto own = std::ranges::find(request.document.children, key, &TomlValue::key);
  if (own == request.document.children.end()) return table;
  for (const TomlValue& entry : own->children) {
    if (std::ranges::count(table.children, entry.key, &TomlValue::key) == 0) table.children.push_back(entry);
  }
  return table;
}

}  // namespace infem::api
