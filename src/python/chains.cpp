#include "python/bindings.hpp"

// Markov chains. Their summary is a dictionary, from which _chains.py makes its classes.
namespace infem::python {
namespace {

Mcmc mcmc_options(Value given) {
  return {.kernel = given["kernel"],
          .samples = given["samples"],
          .burn_in = given["burn_in"],
          .chains = given["chains"],
          .thin = given["thin"],
          .step_size = given["step_size"],
          .target_acceptance = given["target_acceptance"],
          .leapfrog_steps = given["leapfrog_steps"],
          .delayed_acceptance = given["delayed_acceptance"],
          .keep_parameter = given["keep_parameter"],
          .side_by_side = given["side_by_side"],
          .seed = given["seed"]};
}

nb::dict trace_dict(const Trace& trace) {
  nb::dict result;
  result["name"] = to_str(trace.name);
  result["label"] = to_str(trace.label);
  result["mean"] = trace.mean;
  result["variance"] = trace.variance;
  result["mean_error"] = trace.mean_error;
  result["variance_error"] = trace.variance_error;
  result["lower"] = trace.lower;
  result["median"] = trace.median;
  result["upper"] = trace.upper;
  result["effective_samples"] = trace.effective_samples;
  result["tail_effective_samples"] = trace.tail_effective_samples;
  result["r_hat"] = trace.r_hat;
  result["thinned"] = to_numpy(trace.thinned);
  return result;
}

nb::dict chains_dict(const Chains& chains) {
  const ChainsSummary& found = chains.summary();
  nb::list doubts, traces;
  for (const std::string& doubt : found.doubts) doubts.append(to_str(doubt));
  for (const Trace& trace : found.traces) traces.append(trace_dict(trace));
  nb::dict result;
  result["kernel"] = to_str(found.kernel);
  result["chains"] = found.chains;
  result["samples"] = found.samples;
  result["acceptance"] = found.acceptance;
  result["effective_samples"] = found.effective_samples;
  result["tail_effective_samples"] = found.tail_effective_samples;
  result["r_hat"] = found.r_hat;
  result["failed_solves"] = found.failed_solves;
  result["fine_solves"] = found.fine_solves;
  result["seconds"] = found.seconds;
  result["doubts"] = nb::tuple(doubts);
  result["step_sizes"] = to_numpy(found.step_sizes);
  result["mean"] = to_numpy(found.mean);
  result["variance"] = to_numpy(found.variance);
  result["traces"] = traces;
  result["thinned_stride"] = found.thinned_stride;
  result["text"] = to_str(found.text);
  return result;
}

template <class Source>
Chains sample_from(const Source& source, Value given) {
  const Mcmc options = mcmc_options(std::move(given));
  return in_library([&] { return source.mcmc(options); });
}

}  // namespace

void bind_chains(nb::module_& module) {
  nb::class_<Chains>(module, "Chains")
      .def("summary", chains_dict)
      .def("draws",
           [](const Chains& self, nb::handle name) {
             const std::string trace = text_of(name);
             return to_numpy(in_library([&] { return self.draws(trace); }));
           })
      .def("save", [](const Chains& self, nb::handle file) {
        const std::string path = text_of(file);
        run_in_library([&] { self.save(path); });
      });
  module.def("mcmc", sample_from<Problem>);
  module.def("mcmc", sample_from<Posterior>);
}

}  // namespace infem::python
