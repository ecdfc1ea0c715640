#include <nanobind/stl/optional.h>

#include "python/bindings.hpp"

// Problem, Hessian and Posterior. Results are dictionaries, from which _results.py makes its classes.
namespace infem::python {
namespace {

template <class Item, class Convert>
nb::list to_list(const std::vector<Item>& items, const Convert& convert) {
  nb::list list;
  for (const Item& item : items) list.append(convert(item));
  return list;
}

nb::dict field_dict(const Field& field) {
  nb::dict result;
  result["name"] = to_str(field.name);
  result["space"] = to_str(field.space);
  result["is_state"] = field.is_state;
  result["order"] = field.order;
  result["components"] = field.components;
  result["offset"] = field.offset;
  result["nodes"] = field.nodes;
  result["is_on_faces"] = field.is_on_faces;
  result["regions"] = nb::tuple(to_list(field.regions, to_str));
  return result;
}

nb::dict sensors_dict(const Sensors& sensors) {
  nb::dict result;
  result["name"] = to_str(sensors.name);
  result["offset"] = sensors.offset;
  result["count"] = sensors.count;
  result["components"] = sensors.components;
  result["points"] = to_numpy(sensors.points);
  result["ends"] = to_numpy(sensors.ends);
  result["times"] = to_numpy(sensors.times);
  result["experiments"] =
      to_numpy(Numbers(sensors.experiments.begin(), sensors.experiments.end())).attr("astype")("int64");
  result["labels"] = nb::tuple(to_list(sensors.labels, to_str));
  return result;
}

nb::dict map_point_dict(MapPoint found) {
  nb::dict result;
  result["parameter"] = to_numpy(std::move(found.parameter));
  result["predicted"] = to_numpy(std::move(found.predicted));
  result["converged"] = found.converged;
  result["failure"] = to_str(found.failure);
  result["cost"] = found.cost;
  result["misfit"] = found.misfit;
  result["regularization"] = found.regularization;
  result["gradient_norm"] = found.gradient_norm;
  result["newton_iterations"] = found.newton_iterations;
  result["cg_iterations"] = found.cg_iterations;
  result["fine_solves"] = found.fine_solves;
  result["seconds"] = found.seconds;
  result["method"] = to_str(found.method);
  result["active_bounds"] = found.active_bounds;
  result["history"] = to_list(found.history, [](const NewtonStep& step) { return to_dict(step); });
  return result;
}

nb::dict check_dict(const DerivativeCheck& check) {
  nb::dict result;
  result["passed"] = check.passed;
  result["cost"] = check.cost;
  result["misfit"] = check.misfit;
  result["regularization"] = check.regularization;
  result["gradient_norm"] = check.gradient_norm;
  result["slope"] = check.slope;
  result["curvature"] = check.curvature;
  result["gauss_newton_curvature"] = check.gauss_newton_curvature;
  result["slope_error"] = check.slope_error;
  result["curvature_error"] = check.curvature_error;
  result["differences"] = to_list(check.differences, [](const FiniteDifference& row) {
    return nb::make_tuple(row.step, row.slope, row.slope_error, row.curvature, row.curvature_error);
  });
  result["text"] = to_str(check.text);
  return result;
}

nb::tuple variances_tuple(Variances variances) {
  return nb::make_tuple(to_numpy(std::move(variances.prior)), to_numpy(std::move(variances.posterior)),
                        variances.samples, variances.relative_error);
}

/// A method from vectors to vectors.
template <class Class>
auto on_vectors(Numbers (Class::*method)(NumbersView) const) {
  return [method](const Class& self, const NumbersIn& numbers) {
    return to_numpy(in_library([&] { return (self.*method)(view_of(numbers)); }));
  };
}

template <class Result>
auto of_experiment(Result (Problem::*method)(NumbersView, const std::string&) const) {
  return [method](const Problem& self, const NumbersIn& parameter, nb::handle experiment) {
    const std::string name = text_of(experiment);
    return to_numpy(in_library([&] { return (self.*method)(view_of(parameter), name); }));
  };
}

nb::dict find_map(const Problem& self, Value given, const NumbersIn& start, std::optional<std::size_t> callback) {
  const Map options{.method = given["method"],
                    .rel_tolerance = given["rel_tolerance"],
                    .max_iterations = given["max_iterations"],
                    .gauss_newton_iterations = given["gauss_newton_iterations"]};
  return map_point_dict(in_library(
      [&] { return self.find_map(options, view_of(start), callback ? newton_callback(*callback) : nullptr); }));
}

Posterior laplace(const Problem& self, const NumbersIn& parameter, Value given) {
  const Laplace options{.rank = given["rank"],
                        .threshold = given["threshold"],
                        .oversampling = given["oversampling"],
                        .hessian = given["hessian"],
                        .variance_samples = given["variance_samples"],
                        .seed = given["seed"],
                        .traces = given["traces"]};
  return in_library([&] { return self.laplace(view_of(parameter), options); });
}

void bind_posterior(nb::module_& module) {
  nb::class_<Posterior>(module, "Posterior")
      .def("mean", [](const Posterior& self) { return to_numpy(self.mean()); })
      .def("eigenvalues", [](const Posterior& self) { return to_numpy(self.eigenvalues()); })
      .def("eigenvectors",
           [](const Posterior& self) { return to_numpy(in_library([&] { return self.eigenvectors(); })); })
      .def("variances",
           [](const Posterior& self) { return variances_tuple(in_library([&] { return self.variances(); })); })
      .def("variances_at",
           [](const Posterior& self, const NumbersIn& points, nb::handle name) {
             const std::string field = text_of(name);
             return variances_tuple(in_library([&] { return self.variances_at(array_of(points), field); }));
           })
      .def(
          "samples",
          [](const Posterior& self, int count, std::optional<std::int64_t> seed) {
            return to_numpy(in_library([&] { return self.samples(count, seed); }));
          },
          nb::arg(), nb::arg().none())
      .def("apply_covariance", on_vectors(&Posterior::apply_covariance));
}

}  // namespace

void bind_problem(nb::module_& module) {
  nb::class_<Hessian>(module, "Hessian").def("apply", on_vectors(&Hessian::apply));
  bind_posterior(module);
  nb::class_<Problem>(module, "Problem")
      .def("__init__",
           [](Problem* self, const Definition& definition, const Hardware& request) {
             run_in_library([&] { new (self) Problem(definition, request, call_log()); });
           })
      .def("hardware", [](const Problem& self) { return to_dict(self.hardware()); })
      .def("description", [](const Problem& self) { return to_str(self.description()); })
      .def("bounds", [](const Problem& self) { return to_numpy(self.bounds()); })
      .def("fields", [](const Problem& self) { return to_list(self.fields(), field_dict); })
      .def("state_dofs", &Problem::state_dofs)
      .def("parameter_dofs", &Problem::parameter_dofs)
      .def("sensors", [](const Problem& self) { return to_list(self.sensors(), sensors_dict); })
      .def("observed", [](const Problem& self) { return to_numpy(self.observed()); })
      .def("noise_std", [](const Problem& self) { return to_numpy(self.noise_std()); })
      .def("truth", [](const Problem& self) { return to_numpy(self.truth()); })
      .def("coordinates",
           [](const Problem& self, nb::handle name) {
             const std::string field = text_of(name);
             return to_numpy(in_library([&] { return self.coordinates(field); }));
           })
      .def("evaluate",
           [](const Problem& self, const Value& expression, const NumbersIn& points, const NumbersIn& parameter,
              const NumbersIn& state) {
             return to_numpy(in_library(
                 [&] { return self.evaluate(expression, array_of(points), view_of(parameter), view_of(state)); }));
           })
      .def("interpolate",
           [](const Problem& self, const Value& value) {
             return to_numpy(in_library([&] { return self.interpolate(value); }));
           })
      .def("prior_mean", [](const Problem& self) { return to_numpy(in_library([&] { return self.prior_mean(); })); })
      .def("prior_samples",
           [](const Problem& self, int count, std::int64_t seed) {
             return to_numpy(in_library([&] { return self.prior_samples(count, seed); }));
           })
      .def("apply",
           [](const Problem& self, Operator which, const NumbersIn& vectors) {
             return to_numpy(in_library([&] { return self.apply(which, view_of(vectors)); }));
           })
      .def("forward", of_experiment(&Problem::forward))
      .def("trajectory", of_experiment(&Problem::trajectory))
      .def("times", [](const Problem& self) { return to_numpy(self.times()); })
      .def("experiments", [](const Problem& self) { return to_list(self.experiments(), to_str); })
      .def("observe", on_vectors(&Problem::observe))
      .def("cost", [](const Problem& self,
                      const NumbersIn& parameter) { return in_library([&] { return self.cost(view_of(parameter)); }); })
      .def("gradient", on_vectors(&Problem::gradient))
      .def("hessian",
           [](const Problem& self, const NumbersIn& parameter, bool gauss_newton) {
             return in_library([&] { return self.hessian(view_of(parameter), gauss_newton); });
           })
      .def("verify",
           [](const Problem& self, const NumbersIn& at, const NumbersIn& direction) {
             return check_dict(in_library([&] { return self.verify(view_of(at), view_of(direction)); }));
           })
      .def("find_map", find_map, nb::arg(), nb::arg(), nb::arg().none())
      .def("load_map",
           [](const Problem& self, nb::handle folder) {
             const std::string path = text_of(folder);
             return map_point_dict(in_library([&] { return self.load_map(path); }));
           })
      .def("load_posterior",
           [](const Problem& self, nb::handle folder) {
             const std::string path = text_of(folder);
             return in_library([&] { return self.load_posterior(path); });
           })
      .def("laplace", laplace);
  nb::enum_<Operator>(module, "Operator")
      .value("mass", Operator::mass)
      .value("mass_inverse", Operator::mass_inverse)
      .value("precision", Operator::precision)
      .value("covariance", Operator::covariance);
}

}  // namespace infem::python
