#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "form/calculus.hpp"
#include "form/time_derivative.hpp"
#include "model/survey/operator_sharing.hpp"
#include "model/time/schemes.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

using Scheme = TimeDescription::Scheme;

constexpr int max_time_steps = 10'000'000;

SettingsTable time_table(const Setting& time) {
  return time.table({"end", "steps", "scheme", "theta", "initial", "initial_rate", "memory_gib", "stored_states"});
}

bool residual_holds(const PdeDescription& pde, const std::string& field) {
  return std::ranges::any_of(densities_of(pde),
                             [&](const form::Expr& density) { return form::depends_on_field(density, field); });
}

/// Empty if spectral elements give this problem a diagonal mass matrix, as far as its spaces tell.
std::string obstacle_to_explicit_steps(const ModelDescription& model) {
  for (const auto& [shape, count] : model.mesh.cells_by_shape()) {
    if (!is_tensor_product(shape)) return fmt::format("the mesh has {}", plural_name(shape));
  }
  for (const StateDescription& state : model.pde.states) {
    if (state.family != Family::h1) return fmt::format("{} is in {}", state.name, name_of(state.family));
    if (state.mean) return fmt::format("the mean of {} is constrained", state.name);
    if (state.order != model.pde.states.front().order) return "the states differ in their order";
  }
  return {};
}

Scheme read_second_order_scheme(const SettingsTable& table, std::optional<Scheme> given, ProblemFile& problem) {
  constexpr const char* need = "the explicit scheme needs H1 states of one order on quadrilaterals or hexahedra";
  const std::string obstacle = obstacle_to_explicit_steps(problem.model);
  if (given && *given < Scheme::explicit_spectral) {
    table.at("scheme").fail(R"(the residual holds dt(dt(...)), so the scheme is "explicit" or "newmark")");
  }
  if (given == Scheme::explicit_spectral && !obstacle.empty()) {
    table.at("scheme").fail(fmt::format(R"({}, but {}; take "newmark")", need, obstacle));
  }
  if (!given && !obstacle.empty()) {
    problem.notes.push_back(
        fmt::format(R"({}: the scheme is "newmark", since {}, and {})", table.self().origin(), need, obstacle));
  }
  return given.value_or(obstacle.empty() ? Scheme::explicit_spectral : Scheme::newmark);
}

void read_scheme(const SettingsTable& table, TimeDescription& time, ProblemFile& problem) {
  std::optional<Scheme> given;
  if (const auto scheme = table.find("scheme")) {
    given = scheme->choice<Scheme>({{"theta", Scheme::theta},
                                    {"bdf2", Scheme::bdf2},
                                    {"explicit", Scheme::explicit_spectral},
                                    {"newmark", Scheme::newmark}});
  }
  if (residual_holds(problem.model.pde, form::acceleration_weights)) {
    time.scheme = read_second_order_scheme(table, given, problem);
  } else {
    time.scheme = given.value_or(Scheme::theta);
    if (time.is_second_order()) {
      table.at("scheme").fail(R"(this is for a residual with dt(dt(...)); take "theta" or "bdf2")");
    }
    table.refuse({"initial_rate"}, "this is for a residual with dt(dt(...)), and there is none");
    if (!residual_holds(problem.model.pde, form::rate_weights)) {
      problem.notes.push_back(table.self().origin() + ": no residual holds dt(...), so each step is a steady problem");
    }
  }
  const auto theta = table.find("theta");
  if (!theta) return;
  if (time.scheme != Scheme::theta)
    theta->fail(fmt::format("the scheme is \"{}\", which has no theta", name_of(time.scheme)));
  time.theta = theta->real();
  if (time.theta < 0 || time.theta > 1) theta->fail_expecting("a number from 0 to 1");
  if (time.theta < 0.5) {
    problem.notes.push_back(theta->origin() +
                            ": below 0.5 only short steps are stable, and nothing checks their length");
  }
}

}  // namespace

void read_time_steps(const Setting& time, ProblemFile& problem) {
  const SettingsTable table = time_table(time);
  TimeDescription& result = problem.model.pde.time.emplace();
  result.end = table.at("end", "give the time at which the last step ends; the first starts at 0").positive();
  const Setting steps = table.at("steps", "give the number of equal steps");
  result.steps = steps.integer(1, max_time_steps);
  result.origin = steps.origin();
  if (!std::isnormal(1 / (result.step() * result.step()))) {
    table.at("end").fail("the square of such a step is no number; choose another unit of time");
  }
  if (const auto states = table.find("stored_states")) {
    table.refuse({"memory_gib"}, "`stored_states` is given too; keep one of them");
    result.stored_states = states->integer(2, INT32_MAX);
  }
  if (const auto memory = table.find("memory_gib")) result.memory_bytes = memory->positive() * 0x1p30;
  problem.scope.known_fields[form::time_name] = 1;
  problem.model.known.push_back({form::time_name, time.origin(), KnownField::Adjustable{result.end}});
  problem.model.known.push_back({first_step_name, time.origin(), KnownField::Adjustable{0}});
}

void read_time_scheme(const Setting& time, ProblemFile& problem) {
  const SettingsTable table = time_table(time);
  read_scheme(table, problem.model.pde.time.value(), problem);
  if (const auto given = table.find("initial")) {
    read_state_values(*given, &StateDescription::initial, Unknowns::parameters, problem);
  }
  if (const auto given = table.find("initial_rate")) {
    read_state_values(*given, &StateDescription::initial_rate, Unknowns::parameters, problem);
  }
}

}  // namespace infem
