#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "form/calculus.hpp"
#include "study/input/expression_settings.hpp"
#include "study/input/occasions.hpp"
#include "study/input/selections.hpp"
#include "study/input/tables.hpp"

namespace infem {
namespace {

constexpr std::size_t max_quantities = 1000, max_levels = 200;
constexpr int max_curvature_rank = 500, max_sampled_values = 1'000'000;

const Names forecast_keys = {"under", "order", "rank", "samples", "levels", "gradient_fields", "seed"};
const Names quantity_keys = {"value", "at",         "ends", "integral", "average",    "on",         "where",
                             "snap",  "thresholds", "t",    "times",    "experiment", "experiments"};

bool is_the_same_everywhere(const FieldValue& value, const ModelDescription& model) {
  return std::ranges::all_of(form::symbols(value.components), [&](const form::Symbol& symbol) {
    const auto parameter = std::ranges::find(model.parameters, symbol.name, &ParameterDescription::name);
    return parameter != model.parameters.end() && parameter->is_constant();
  });
}

void read_quantity_points(const SettingsTable& table, int dimension, SensorSet& set) {
  table.refuse({"on", "where"}, R"(this goes with an `integral` or `average` over a "region" or "boundary")");
  const Setting at = table.at("at", R"(give points, or an `integral` or `average` over a "region" or "boundary")");
  set.places = read_points(at, dimension);
  if (set.size() == 0) at.fail_expecting("at least one point");
  if (const auto snap = table.find("snap")) set.places.snap = snap->positive();
  if (set.kind == SensorSet::Kind::point)
    return table.refuse({"ends"}, R"(this goes with average = "borehole" or integral = "ray")");
  const Setting ends = table.at("ends", "give the other end of each line");
  set.ends = read_points(ends, dimension).points;
  if (set.ends.size() != set.size()) ends.fail_expecting(fmt::format("{} points", set.size()));
}

Selection whole_mesh(const SettingsTable& table, const ProblemFile& problem) {
  return select_named({{"all", table.self().origin()}}, Parts::cells, problem);
}

SensorSet read_quantity_sensors(const SettingsTable& table, ProblemFile& problem) {
  using Kind = SensorSet::Kind;
  SensorSet set;
  if (const auto integral = table.find("integral")) {
    table.refuse({"average"}, "`integral` is given too; keep one of them");
    set.kind = integral->choice<Kind>({{"region", Kind::region}, {"boundary", Kind::boundary}, {"ray", Kind::ray}});
    set.is_total = true;
  } else if (const auto average = table.find("average")) {
    set.kind =
        average->choice<Kind>({{"borehole", Kind::borehole}, {"region", Kind::region}, {"boundary", Kind::boundary}});
  }
  set.observed = read_quantity(table.at("value", "give an expression of the states and the parameters"), problem,
                               set.kind == Kind::boundary || set.kind == Kind::ray);
  const bool has_part = table.find("on") || table.find("where");
  if (set.kind == Kind::point && !table.find("at") && !has_part &&
      is_the_same_everywhere(set.observed, problem.model)) {
    set.kind = Kind::region;
  }
  if (set.kind != Kind::region && set.kind != Kind::boundary) {
    read_quantity_points(table, problem.model.mesh.dimension, set);
    return set;
  }
  table.refuse({"at", "ends", "snap"}, "this is for points, and the quantity is over a region or a boundary");
  const Parts parts = set.kind == Kind::region ? Parts::cells : Parts::outer_faces;
  set.parts = {parts == Parts::cells && !has_part ? whole_mesh(table, problem) : read_selection(table, parts, problem)};
  return set;
}

void read_quantity_table(const Setting& named, ProblemFile& problem, PredictRequest& request) {
  const std::string& name = named.key();
  const auto is_plain = [](unsigned char c) { return c < 128 && (std::isalnum(c) != 0 || c == '_' || c == '-'); };
  if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, is_plain)) {
    named.fail("a quantity's name is part of a field's too; use up to 64 ASCII letters, digits, _ and -");
  }
  const SettingsTable table = named.table(quantity_keys);
  SensorSet& set = request.sets.emplace_back(read_quantity_sensors(table, problem));
  std::vector<std::string> no_labels;
  read_occasions(table, {}, Unsaid::every_experiment_at_the_end, problem.model, set, no_labels);
  const std::size_t count = set.reading_count();
  if (request.names.size() + count > max_quantities) {
    named.fail(fmt::format("more than the limit of {} quantities; each point and component counts", max_quantities));
  }
  std::vector<double> thresholds;
  if (const auto given = table.find("thresholds")) {
    std::ranges::transform(given->one_or_more(), std::back_inserter(thresholds), &Setting::real);
    if (thresholds.size() > max_levels) given->fail(fmt::format("more than the limit of {}", max_levels));
  }
  for (std::size_t i = 0; i < count; ++i) {
    request.names.push_back(count == 1 ? name : fmt::format("{}[{}]", name, i));
    request.thresholds.push_back(thresholds);
  }
}

void read_forecast_options(const SettingsTable& table, std::size_t quantities, ForecastOptions& options) {
  if (const auto order = table.find("order")) options.order = order->integer(1, 2);
  if (const auto rank = table.find("rank")) options.rank = rank->integer(2, max_curvature_rank);
  if (const auto samples = table.find("samples")) {
    options.samples = samples->integer(0, max_sampled_values / static_cast<int>(quantities));
    if (options.samples > 0 && options.samples < ForecastOptions::least_samples) {
      samples->fail_expecting(fmt::format("0 for no Monte Carlo, or at least {}", ForecastOptions::least_samples));
    }
  }
  if (const auto levels = table.find("levels")) {
    options.levels.clear();
    std::ranges::transform(levels->one_or_more(), std::back_inserter(options.levels), read_chance);
    if (options.levels.size() > max_levels) levels->fail(fmt::format("more than the limit of {}", max_levels));
    if (std::ranges::adjacent_find(options.levels, std::greater_equal()) != options.levels.end()) {
      levels->fail("each level must be above the one before it");
    }
  }
  options.key = read_random_key(table, RandomStream::predictions);
}

/// The posterior needs [laplace], which is then added as it would be if it were empty.
void read_gaussians(const SettingsTable& table, ProblemFile& problem, PredictRequest& request) {
  const bool is_gaussian = std::ranges::all_of(problem.model.parameters, &ParameterDescription::has_gaussian_prior);
  const std::string fault = "predictions draw from Gaussians, and a parameter has bounds or total variation";
  request.under_posterior =
      problem.map && !std::ranges::any_of(problem.model.parameters, &ParameterDescription::has_total_variation);
  if (const auto under = table.find("under")) {
    request.under_prior = request.under_posterior = false;
    for (const Setting& entry : under->one_or_more()) {
      (entry.word({"prior", "posterior"}) == 0 ? request.under_prior : request.under_posterior) = true;
    }
    if (!request.has_forecasts() && !problem.mcmc) under->fail_expecting(R"("prior", "posterior" or both)");
    if (request.under_prior && !is_gaussian) under->fail(fault + R"(; take out "prior")");
  } else if (!is_gaussian && problem.has_priors) {
    request.under_prior = false;
    if (!request.has_forecasts() && !problem.mcmc) table.self().fail(fault + "; [mcmc] can follow the quantities");
    problem.notes.push_back(fmt::format("{}: none {}, since {}", table.self().origin(),
                                        request.under_posterior ? "under the prior" : "but those of the chains",
                                        fault));
  }
  if (!request.under_posterior || problem.laplace) return;
  TomlValue empty;
  empty.place = table.self().origin();
  read_laplace_table(Setting(empty, "laplace"), problem);
}

}  // namespace

void read_predict_table(const Setting& predict, ProblemFile& problem) {
  PredictRequest request;
  Names keys = forecast_keys;
  for (const Setting& entry : predict.entries()) {
    if (!entry.is_table() && std::ranges::count(quantity_keys, entry.key()) > 0) {
      entry.fail("this key belongs to a quantity, which needs a name, as in [predict.flux]");
    }
    if (!entry.is_table()) continue;
    if (std::ranges::count(forecast_keys, entry.key()) > 0) {
      entry.fail("this is a key of [predict]; give the quantity another name");
    }
    keys.push_back(entry.key());
    read_quantity_table(entry, problem, request);
  }
  const SettingsTable table = predict.table(keys);
  if (request.sets.empty()) predict.fail("there is nothing to predict; add a quantity, such as [predict.flux]");
  read_forecast_options(table, request.names.size(), request.options);
  if (const auto wanted = table.find("gradient_fields")) request.gradient_fields = wanted->boolean();
  read_gaussians(table, problem, request);
  problem.predict = std::move(request);
}

}  // namespace infem
