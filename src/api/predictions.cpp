#include <fmt/format.h>

#include <algorithm>

#include "api/arrays.hpp"
#include "api/document.hpp"
#include "api/result_parts.hpp"
#include "infem/errors.hpp"
#include "study/answers/forward_solves.hpp"
#include "study/answers/predictor.hpp"

// Quantities of interest: their derivatives, and their distributions.
namespace infem::api {

struct Quantities::Parts {
  std::shared_ptr<Problem::Parts> problem;
  std::shared_ptr<const NumberedModel> numbered;
  std::vector<std::string> names;
  infem::Quantities quantities;

  Numbers last_parameter{};
  std::size_t last_index = 0;
  std::shared_ptr<const Linearization> last_point{};

  /// Whose misfit has the derivatives of the quantity `index`, or of any.
  const std::shared_ptr<const Linearization>& point_at(NumbersView parameter, std::optional<std::size_t> index) {
    const Communicator& ranks = problem->team.ranks();
    problem->require_vector(parameter, problem->setup.problem().parameter_dofs, "the parameter");
    const std::size_t wanted = index.value_or(last_index);
    require_same_on_all_ranks(Numbers{static_cast<double>(wanted)}, "the index", ranks);
    if (wanted >= names.size())
      throw InputError(fmt::format("the index is {}, but the last is {}", wanted, names.size() - 1));
    if (!ranks.any(!last_point || wanted != last_index || !std::ranges::equal(parameter, last_parameter)))
      return last_point;
    last_point.reset();
    last_point = linearize_afresh(*quantities.derivatives_of(wanted), numbered->parameters().scatter(parameter),
                                  !numbered->model.is_linear());
    last_parameter.assign(parameter.begin(), parameter.end());
    last_index = wanted;
    return last_point;
  }
};

namespace {

/// What a call is for.
enum class Predicting : std::uint8_t { values, under_prior, under_both };

TomlValue predict_table(const Problem::Parts& parts, const Predict& given, Predicting purpose) {
  TomlValue table = parts.table_with("predict", given);
  const TomlValue own = to_document(Value(given));
  std::erase_if(table.children, [&](const TomlValue& entry) {
    if (std::ranges::count(own.children, entry.key, &TomlValue::key) > 0) return false;
    if (entry.type == TomlValue::Type::table) return given.quantities.is_given();
    return purpose == Predicting::values || (purpose == Predicting::under_prior && entry.key == "under");
  });
  return table;
}

PredictRequest read_predict_options(const Problem::Parts& parts, const Predict& given, Predicting purpose) {
  ProblemFile file = parts.setup.file();
  file.map.reset();
  file.mcmc.reset();
  if (purpose == Predicting::values) file.has_priors = false;  // so any prior will do
  file.laplace.emplace();
  if (purpose != Predicting::under_prior) file.map.emplace();
  parts.team.ranks().agree_on_errors([&] {
    const TomlValue table = predict_table(parts, given, purpose);
    const Setting setting(table, "predict");
    const std::size_t known = file.model.known.size();
    read_predict_table(setting, file);
    if (purpose == Predicting::under_prior && file.predict->under_posterior) {
      setting.fail("a problem alone predicts under its prior; ask the posterior that `laplace` returns");
    }
    // The definition's own quantities have their known fields in the model, under the names that they got then.
    if (!given.quantities.is_given()) {
      file.predict->sets = parts.setup.file().predict.value().sets;
    } else if (file.model.known.size() > known) {
      setting.fail(
          "values by region and functions of the nodes are built with the problem; name them in pde.define, "
          "or give this quantity with the problem");
    }
  });
  const ForecastOptions& options = file.predict->options;
  Numbers shape = {static_cast<double>(file.predict->names.size()), static_cast<double>(options.key % 1000003)};
  for (const int number : {options.order, options.rank, options.samples}) shape.push_back(number);
  require_same_on_all_ranks(shape, "predict", parts.team.ranks());
  return std::move(file.predict).value();
}

}  // namespace

std::vector<Prediction> Problem::predict(const Predict& options) const {
  return parts_->call([&] {
    parts_->require_prior("predict");
    const PredictRequest request = read_predict_options(*parts_, options, Predicting::under_prior);
    Setup& setup = parts_->setup;
    setup.log().forget();
    return Predictor(request, setup.model(), setup.groups()).predict(nullptr, Checkpoints::none(), setup.log());
  });
}

std::vector<Prediction> Posterior::predict(const Predict& options) const {
  Problem::Parts& problem = *parts_->problem;
  return problem.call_on_held([&] {
    const PredictRequest request = read_predict_options(problem, options, Predicting::under_both);
    problem.setup.log().forget();
    const Predictor predictor(request, parts_->numbered->model, parts_->groups ? &*parts_->groups : nullptr);
    return predictor.predict(request.under_posterior ? &parts_->posterior() : nullptr, Checkpoints::none(),
                             parts_->log());
  });
}

Quantities Problem::quantities(const Value& named) const {
  return parts_->call([&] {
    const PredictRequest request = read_predict_options(*parts_, {.quantities = named}, Predicting::values);
    return Quantities(make_held<Quantities::Parts>(parts_, parts_->numbered(), request.names,
                                                   infem::Quantities(parts_->setup.model(), request.sets)));
  });
}

const std::vector<std::string>& Quantities::names() const { return parts_->names; }

Numbers Quantities::values(NumbersView parameter) const {
  return parts_->problem->call_on_held([&] { return PdeModel::predicted_at(*parts_->point_at(parameter, {})); });
}

Numbers Quantities::gradient(NumbersView parameter, std::size_t index) const {
  return parts_->problem->call_on_held(
      [&] { return parts_->numbered->parameters().gather(parts_->point_at(parameter, index)->misfit_gradient()); });
}

Hessian Quantities::hessian(NumbersView parameter, std::size_t index) const {
  return parts_->problem->call_on_held([&] {
    return Hessian(make_held<Hessian::Parts>(parts_->problem, parts_->numbered, parts_->point_at(parameter, index),
                                             HessianKind::full, false));
  });
}

}  // namespace infem::api
