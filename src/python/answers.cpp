#include <nanobind/stl/optional.h>

#include "python/bindings.hpp"

// What a posterior says, and quantities of interest. Results are dictionaries, from which _answers.py makes its
// classes.
namespace infem::python {
namespace {

/// Each figure as its value and its error.
nb::object distribution_dict(const std::optional<Distribution>& distribution) {
  if (!distribution) return nb::none();
  const auto pairs = [](const std::vector<Estimate>& estimates) {
    Array array{{estimates.size(), 2}, {}};
    for (const auto& [value, error] : estimates) array.values.insert(array.values.end(), {value, error});
    return to_numpy(std::move(array));
  };
  nb::dict result;
  result["moments"] = pairs({distribution->mean, distribution->std});
  result["quantiles"] = pairs(distribution->quantiles);
  result["exceedances"] = pairs(distribution->exceedances);
  return result;
}

nb::object forecast_dict(const std::optional<Forecast>& forecast) {
  if (!forecast) return nb::none();
  nb::dict result;
  result["at_mean"] = forecast->at_mean;
  result["first_order"] = distribution_dict(forecast->first_order);
  result["second_order"] = distribution_dict(forecast->second_order);
  result["monte_carlo"] = distribution_dict(forecast->monte_carlo);
  result["eigenvalues"] = to_numpy(forecast->eigenvalues);
  result["hessian_actions"] = forecast->hessian_actions;
  result["density_at"] = to_numpy(forecast->density_at);
  result["density"] = to_numpy(forecast->density);
  result["samples"] = to_numpy(forecast->samples);
  result["failed"] = forecast->failed;
  result["variance_reduction"] = forecast->variance_reduction;
  return result;
}

/// `given` has the keys of a Predict.
template <class Class>
nb::list predict(const Class& self, Value given) {
  const Predict options{.quantities = given["quantities"],
                        .under = given["under"],
                        .order = given["order"],
                        .rank = given["rank"],
                        .samples = given["samples"],
                        .levels = given["levels"],
                        .seed = given["seed"]};
  nb::list list;
  for (const Prediction& prediction : in_library([&] { return self.predict(options); })) {
    nb::dict result;
    result["name"] = to_str(prediction.name);
    result["at"] = to_numpy(prediction.at);
    result["t"] = prediction.t;
    result["experiment"] = to_str(prediction.experiment);
    result["component"] = prediction.component;
    result["levels"] = to_numpy(prediction.levels);
    result["thresholds"] = to_numpy(prediction.thresholds);
    result["prior"] = forecast_dict(prediction.prior);
    result["posterior"] = forecast_dict(prediction.posterior);
    list.append(result);
  }
  return list;
}

nb::dict sensor_fit(const Posterior& self, bool exact) {
  const SensorFit fit = in_library([&] { return self.sensor_fit(exact); });
  const auto list = [](const Numbers& numbers) { return numbers.empty() ? nb::none() : to_numpy(numbers); };
  const auto test = [](const std::optional<ChiSquare>& of) -> nb::object {
    if (!of) return nb::none();
    return nb::make_tuple(of->value, of->degrees_of_freedom, of->p_value);
  };
  nb::dict result;
  result["predicted_std"] = list(fit.predicted_std);
  result["predictive_std"] = list(fit.predictive_std);
  result["leverage"] = list(fit.leverage);
  result["studentized_residuals"] = list(fit.studentized_residuals);
  result["residuals"] = test(fit.residuals);
  result["cost"] = test(fit.cost);
  return result;
}

nb::tuple gaussian_check(const Posterior& self, int samples, std::optional<std::int64_t> seed) {
  const GaussianCheck check = in_library([&] { return self.check(samples, seed); });
  return nb::make_tuple(name_of(check.verdict), check.samples, check.failed, check.effective_samples, check.pareto_k,
                        check.log_weight_std, to_numpy(check.log_weights));
}

void bind_quantities(nb::module_& module) {
  nb::class_<Quantities>(module, "Quantities")
      .def("__init__",
           [](Quantities* self, const Problem& problem, Value given) {
             run_in_library([&] { new (self) Quantities(problem.quantities(given["quantities"])); });
           })
      .def("names",
           [](const Quantities& self) {
             nb::list names;
             for (const std::string& name : self.names()) names.append(to_str(name));
             return names;
           })
      .def("values",
           [](const Quantities& self, const NumbersIn& parameter) {
             return to_numpy(in_library([&] { return self.values(view_of(parameter)); }));
           })
      .def("gradient",
           [](const Quantities& self, const NumbersIn& parameter, std::size_t index) {
             return to_numpy(in_library([&] { return self.gradient(view_of(parameter), index); }));
           })
      .def("hessian", [](const Quantities& self, const NumbersIn& parameter, std::size_t index) {
        return in_library([&] { return self.hessian(view_of(parameter), index); });
      });
}

}  // namespace

void bind_answers(nb::module_& module) {
  bind_quantities(module);
  module.def("predict_under_prior", predict<Problem>);
  module.def("predict", predict<Posterior>);
  module.def("sensor_fit", sensor_fit);
  module.def("gaussian_check", gaussian_check, nb::arg(), nb::arg(), nb::arg().none());
  module.def("information", [](const Posterior& self) {
    const Information found = in_library([&] { return self.information(); });
    return nb::make_tuple(found.informed_directions, found.effective_parameters, found.gain, found.expected_gain);
  });
  module.def("traces", [](const Posterior& self) {
    nb::dict traces;
    for (const VarianceTrace& trace : in_library([&] { return self.traces(); })) {
      traces[to_str(trace.parameter)] = nb::make_tuple(trace.prior, trace.posterior, trace.removed, trace.error);
    }
    return traces;
  });
  module.def(
      "intervals",
      [](const Posterior& self, std::optional<double> credibility) {
        return to_numpy(in_library([&] { return self.intervals(credibility); }));
      },
      nb::arg(), nb::arg().none());
}

}  // namespace infem::python
