#include "infem/definition.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "infem/errors.hpp"

namespace infem::api {
namespace {

/// It takes its place from the first key that is given.
Value table_of(Named keys) {
  std::erase_if(keys, [](const auto& key) { return !key.second.is_given(); });
  std::string place = keys.empty() ? "" : keys.front().second.place();
  return Value(std::move(keys), std::move(place), {});  // NOLINT(modernize-return-braced-init-list): that is a list
}

}  // namespace

Value::Value(const Place& at, Content content) : content_(std::move(content)) {
  // An entry of a `Named` is converted within the standard library, and then takes the place of its table.
  if (std::string_view(at.file).find("include/c++/") == std::string_view::npos)
    place_ = fmt::format("{}:{}", at.file, at.line);
}

Value& Value::operator[](std::string_view key) {
  if (!is_given()) content_ = Named();
  auto* const table = std::get_if<Named>(&content_);
  if (table == nullptr) throw InputError(fmt::format("{}: this is no table, so it has no key {}", place_, key));
  const auto found = std::ranges::find(*table, key, &Named::value_type::first);
  return (found != table->end() ? *found : table->emplace_back(key, Value())).second;
}

Box::operator Value() const {
  return table_of({{"cells", cells}, {"element", element}, {"lower", lower}, {"upper", upper}});
}

Mesh::operator Value() const {
  return table_of({{"box", box},
                   {"file", file},
                   {"markers", markers},
                   {"text", text},
                   {"vertices", vertices},
                   {"cells", cells},
                   {"point_data", point_data},
                   {"cell_data", cell_data},
                   {"refine", refine},
                   {"regions", regions},
                   {"boundaries", boundaries},
                   {"interfaces", interfaces}});
}

Space::operator Value() const {
  return table_of({{"space", space},
                   {"order", order},
                   {"components", components},
                   {"mean", mean},
                   {"coarsen", coarsen},
                   {"on", on},
                   {"where", where},
                   {"regions", regions},
                   {"lower", lower},
                   {"upper", upper}});
}

Known::operator Value() const {
  return table_of({{"array", array},
                   {"grid", grid},
                   {"columns", columns},
                   {"axes", axes},
                   {"values", values},
                   {"interpolation", interpolation},
                   {"function", function},
                   {"order", order},
                   {"components", components}});
}

Term::operator Value() const { return table_of({{"on", on}, {"where", where}, {"residual", residual}}); }

PointTerm::operator Value() const {
  return table_of({{"at", at},
                   {"file", file},
                   {"columns", columns},
                   {"experiment", experiment},
                   {"snap", snap},
                   {"residual", residual}});
}

Dirichlet::operator Value() const {
  return table_of(
      {{"field", field}, {"on", on}, {"where", where}, {"at", at}, {"component", component}, {"value", value}});
}

Continuation::operator Value() const { return table_of({{"constant", constant}, {"from", from}, {"steps", steps}}); }

Pde::operator Value() const {
  return table_of({{"residual", residual},
                   {"quadrature_degree", quadrature_degree},
                   {"define", define},
                   {"region", region},
                   {"boundary", boundary},
                   {"facet", facet},
                   {"point", point},
                   {"dirichlet", dirichlet},
                   {"initial_guess", initial_guess},
                   {"continuation", continuation}});
}

Time::operator Value() const {
  return table_of({{"end", end},
                   {"steps", steps},
                   {"scheme", scheme},
                   {"theta", theta},
                   {"initial", initial},
                   {"initial_rate", initial_rate},
                   {"memory_gib", memory_gib},
                   {"stored_states", stored_states}});
}

ExperimentFile::operator Value() const { return table_of({{"file", file}, {"columns", columns}}); }

Prior::operator Value() const {
  return table_of({{"kind", kind},
                   {"mean", mean},
                   {"std", std},
                   {"correlation_length", correlation_length},
                   {"gamma", gamma},
                   {"delta", delta},
                   {"anisotropy", anisotropy},
                   {"robin", robin},
                   {"covariance", covariance},
                   {"covariance_file", covariance_file},
                   {"weight", weight},
                   {"smoothing", smoothing}});
}

Noise::operator Value() const {
  return table_of({{"relative", relative},
                   {"multiplicative", multiplicative},
                   {"covariance", covariance},
                   {"covariance_file", covariance_file},
                   {"student_t", student_t},
                   {"huber", huber}});
}

Synthetic::operator Value() const {
  return table_of({{"truth", truth}, {"points", points}, {"relative_noise", relative_noise}, {"seed", seed}});
}

Data::operator Value() const {
  return table_of({{"file", file},
                   {"columns", columns},
                   {"points", points},
                   {"ends", ends},
                   {"t", t},
                   {"times", times},
                   {"experiment", experiment},
                   {"experiments", experiments},
                   {"observe", observe},
                   {"average", average},
                   {"on", on},
                   {"value", value},
                   {"noise_std", noise_std},
                   {"snap", snap},
                   {"synthetic", synthetic},
                   {"noise", noise},
                   {"integral", integral},
                   {"over", over},
                   {"grid", grid},
                   {"axes", axes}});
}

Map::operator Value() const {
  return table_of({{"method", method},
                   {"rel_tolerance", rel_tolerance},
                   {"max_iterations", max_iterations},
                   {"gauss_newton_iterations", gauss_newton_iterations}});
}

Laplace::operator Value() const {
  return table_of({{"rank", rank},
                   {"threshold", threshold},
                   {"oversampling", oversampling},
                   {"hessian", hessian},
                   {"samples", samples},
                   {"variance_samples", variance_samples},
                   {"seed", seed},
                   {"credibility", credibility},
                   {"interval_fields", interval_fields},
                   {"eigenvector_fields", eigenvector_fields},
                   {"traces", traces},
                   {"sensor_spread", sensor_spread},
                   {"check_samples", check_samples}});
}

Quantity::operator Value() const {
  return table_of({{"value", value},
                   {"at", at},
                   {"ends", ends},
                   {"integral", integral},
                   {"average", average},
                   {"on", on},
                   {"where", where},
                   {"snap", snap},
                   {"t", t},
                   {"times", times},
                   {"experiment", experiment},
                   {"experiments", experiments},
                   {"thresholds", thresholds}});
}

Predict::operator Value() const {
  Named keys = {{"under", under},     {"order", order},   {"rank", rank},
                {"samples", samples}, {"levels", levels}, {"gradient_fields", gradient_fields},
                {"seed", seed}};
  if (!quantities.is_given()) return table_of(std::move(keys));
  const auto* named = std::get_if<Named>(&quantities.content());
  const auto is_table = [](const auto& entry) { return std::holds_alternative<Named>(entry.second.content()); };
  if (named == nullptr || !std::ranges::all_of(*named, is_table)) {
    throw InputError(fmt::format(R"({}: each quantity needs a name, as in Named{{{{"flux", Quantity{{...}}}}}})",
                                 quantities.place()));
  }
  keys.insert(keys.end(), named->begin(), named->end());
  return table_of(std::move(keys));
}

Mcmc::operator Value() const {
  return table_of({{"kernel", kernel},
                   {"samples", samples},
                   {"burn_in", burn_in},
                   {"chains", chains},
                   {"thin", thin},
                   {"step_size", step_size},
                   {"target_acceptance", target_acceptance},
                   {"leapfrog_steps", leapfrog_steps},
                   {"delayed_acceptance", delayed_acceptance},
                   {"keep_parameter", keep_parameter},
                   {"side_by_side", side_by_side},
                   {"seed", seed}});
}

Solver::operator Value() const { return table_of({{"kind", kind}, {"tolerance", tolerance}}); }

Output::operator Value() const {
  return table_of({{"probes", probes},
                   {"fields", fields},
                   {"grid", grid},
                   {"slices", slices},
                   {"frames", frames},
                   {"experiments", experiments}});
}

}  // namespace infem::api
