#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/host_limits.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "infem/errors.hpp"
#include "study/data_summary.hpp"
#include "study/field_output.hpp"
#include "study/kept_parameter.hpp"
#include "study/map_advice.hpp"
#include "study/output/result_files.hpp"
#include "study/setup.hpp"
#include "study/study.hpp"
#include "study/synthetic_data.hpp"

namespace infem {
namespace {

DeviceCounters operator-(const DeviceCounters& after, const DeviceCounters& before) {
  return {.launches = after.launches - before.launches,
          .bytes_to_device = after.bytes_to_device - before.bytes_to_device,
          .bytes_to_host = after.bytes_to_host - before.bytes_to_host};
}

Vector square_root(Vector variance) {
  variance.device().square_root_entries(variance.owned());
  return variance;
}

/// The stages of one run, and what each leaves for the next.
class Run {
 public:
  Run(Setup& setup, ResultFiles& files, Communicator communicator, StudyObserver& observer, Stopwatch clock)
      : setup_(setup),
        file_(setup.file()),
        files_(files),
        communicator_(std::move(communicator)),
        observer_(observer),
        clock_(clock),
        stage_clock_(clock) {}

  Summary invert() {
    return run([&] {
      locate_probes();
      run_stages();
    });
  }

  Summary solve_forward(const ParameterValue& at) {
    return run([&] { write_state(at); });
  }

 private:
  [[nodiscard]] const PdeModel& model() const { return setup_.model(); }

  Summary run(const std::function<void()>& stages) {
    summary_.problem = setup_.problem();
    summary_.synthetic = std::holds_alternative<SyntheticData>(file_.data);
    if (!summary_.synthetic) readings_ = std::get<Readings>(file_.data);
    try {
      stages();
      summary_.status = Summary::Status::done;
      files_.write_summary(current_summary());
    } catch (const InputError& error) {
      // A fault in the input that shows at the first solve is no reason to replace earlier results.
      if (files_.has_written()) record_failure(error.what());
      throw;
    } catch (const std::exception& error) {
      record_failure(error.what());
      throw;
    }
    return summary_;
  }

  void write_state(const ParameterValue& at) {
    end_stage(stage::setup);
    announce_stage();
    Vector parameter, state;
    setup_.run_stage(stage::forward, [&] {
      const Vector given = model().interpolate_parameter(at);
      state = model().solve_state(given);
      parameter = given;
    });
    const std::vector<double> predicted = model().observe(state, parameter);
    summary_.problem.data = summarise_data(file_, readings_, predicted);
    end_stage(stage::forward);
    save([&](FieldOutput& fields) {
      fields.add_solution("", parameter, state);
      std::vector<Quantity> columns = {{"predicted", predicted}};
      if (!summary_.synthetic) columns = fit_quantities(readings_, predicted);
      files_.write_sensor_tables(result_name::sensor_fit, columns);
    });
  }

  void run_stages() {
    if (summary_.synthetic) make_data();
    if (file_.map) {
      find_map(*file_.map);
    } else {
      setup_.log().note("the file has no [map] or [laplace] table, so nothing is inferred");
      if (!truth_) save([](FieldOutput&) {});
    }
    if (file_.laplace) {
      find_spectrum(file_.laplace->eigen);
      describe_posterior(*file_.laplace);
    }
  }

  /// `work` may be started again, on the CPU.
  void compute(const char* name, const std::function<void()>& work) {
    const auto with_probes = [&] {
      if (probes_.empty()) probes_ = model().parameter_probes(file_.output.probes);
      work();
    };
    setup_.run_stage(name, with_probes, [&] {
      truth_.leave_device();
      map_.leave_device();
      probes_.clear();
      pairs_.reset();
      point_.reset();
      problem_.reset();
    });
  }

  /// Empty on the CPU.
  [[nodiscard]] std::optional<DeviceCounters> device_counters() const {
    const HardwareSummary hardware = setup_.hardware();
    return hardware.budget_bytes ? std::optional(hardware.counters) : std::nullopt;
  }

  [[nodiscard]] std::optional<DeviceCounters> counters_since(const std::optional<DeviceCounters>& start) const {
    return start ? std::optional(setup_.hardware().counters - *start) : std::nullopt;
  }

  void locate_probes() {
    compute(stage::setup, [] {});
    for (const Probe& probe : probes_) {
      ProbeSummary& summary = summary_.probes.emplace_back();
      summary.parameter = probe.parameter;
      summary.component = probe.component;
      if (const auto& regions = file_.model.parameters[probe.parameter].regions) {
        summary.region = regions->names[probe.place];
      } else {
        summary.at = file_.output.probes.points[probe.place];
      }
    }
    end_stage(stage::setup);
    announce_stage();
  }

  void make_data() {
    Vector state;
    compute(stage::synthetic_data, [&] {
      truth_ = true_parameter(model(), file_);
      evaluate_probes(truth_.in(model()), &ProbeSummary::truth);
      state = model().solve_state(truth_.in(model()));
      readings_ = add_noise(model().observe(state, truth_.in(model())), file_);
    });
    summary_.problem.data = summarise_data(file_, readings_, {});
    end_stage(stage::synthetic_data);
    save([&](FieldOutput& fields) {
      fields.add_solution("_truth", truth_.in(model()), state);
      files_.write_sensor_tables(result_name::synthetic_data, reading_quantities(readings_));
    });
  }

  void find_map(const MapOptions& options) {
    std::string failure;
    compute(stage::map, [&] { failure = optimise(options); });
    end_stage(stage::map);
    save([&](FieldOutput& fields) {
      fields.add_solution("_map", point_->parameter(), PdeModel::state_at(*point_));
      files_.write_sensor_tables(result_name::sensor_fit, fit_quantities(readings_, predicted_));
    });
    is_map_saved_ = true;
    if (!failure.empty()) throw SolveError(failure);
  }

  /// Returns why it did not converge, or nothing.
  std::string optimise(MapOptions options) {
    MapSummary map;
    std::optional<DeviceCounters> before_step = device_counters();
    options.on_step = [&](const NewtonStep& step) {
      map.history.push_back(step);
      if (const auto counters = counters_since(before_step)) map.step_counters.push_back(*counters);
      before_step = device_counters();
      observer_.newton_step(step);
      setup_.log().share_warnings(communicator_);
    };
    problem_ = model().inverse_problem(readings_);
    const MapResult result =
        find_map_point(*problem_, options,
                       options.uses_coarse_levels() ? model().coarse_levels(readings_) : std::vector<CoarseLevel>());
    point_ = result.point;
    largest_curvature_ = result.largest_curvature;
    point_recomputes_ = setup_.recomputes();
    map_ = point_->parameter();
    map.converged = result.converged();
    map.cost = result.cost;
    map.misfit = result.misfit;
    map.regularization = result.regularization;
    map.gradient_norm = result.gradient_norm;
    map.reference_gradient_norm = result.reference_gradient_norm;
    map.newton_iterations = result.newton_iterations;
    map.cg_iterations = result.cg_iterations;
    map.coarse_runs = result.coarse_runs;
    predicted_ = model().observe(PdeModel::state_at(*point_), point_->parameter());
    summary_.problem.data = summarise_data(file_, readings_, predicted_);
    double half_squares = 0;
    for (const DataSummary& set : summary_.problem.data) half_squares += set.misfit.value();
    map.rms_standardized_residual = std::sqrt(2 * half_squares / static_cast<double>(problem_->data_count()));
    if (truth_) {
      compare_with_truth(point_->parameter(), &ParameterSummary::relative_error);
      compare_with_truth(model().prior().mean(), &ParameterSummary::prior_mean_relative_error);
    }
    advise_on_map_point(result, *problem_, summary_.problem.data, setup_.log());
    summary_.map = std::move(map);
    evaluate_probes(point_->parameter(), &ProbeSummary::map);
    return result.failure;
  }

  void find_spectrum(const EigenOptions& options) {
    compute(stage::eigenpairs, [&] { find_pairs(options); });
    end_stage(stage::eigenpairs);
    save([](FieldOutput&) {});
  }

  void find_pairs(EigenOptions options) {
    options.largest_expected = largest_curvature_;
    if (!point_ || point_recomputes_ != setup_.recomputes()) {
      point_.reset();
      problem_ = model().inverse_problem(readings_);
      point_ = problem_->linearize(map_.in(model()), {});
    }
    if (const ModelGroups* groups = setup_.groups()) {
      problem_ = groups->inverse_problem(readings_);
      point_ = groups->share(point_, readings_);
    }
    const auto start = device_counters();
    const Eigenpairs& pairs = pairs_.emplace(find_eigenpairs(*problem_, *point_, options, setup_.log()));
    point_.reset();  // its state and solver are the largest things held
    summary_.laplace = {.hessian = options.hessian,
                        .eigenvalues = pairs.values,
                        .smallest_seen = pairs.smallest_seen,
                        .largest_omitted = pairs.largest_omitted,
                        .hessian_actions = pairs.hessian_actions,
                        .counters = counters_since(start),
                        .std_field = std::nullopt};
  }

  void describe_posterior(const LaplaceRequest& request) {
    VarianceFields variances;
    std::vector<Vector> samples;
    compute(stage::posterior, [&] {
      if (!pairs_) find_pairs(request.eigen);
      const Prior& prior = setup_.groups() != nullptr ? setup_.groups()->prior() : model().prior();
      const LaplacePosterior posterior(prior, map_.in(model()), std::exchange(pairs_, {}).value(), setup_.log());
      // Nothing needs the probes after this, and copies would double their memory.
      std::vector<Vector> functionals;
      for (Probe& probe : std::exchange(probes_, {})) functionals.push_back(std::move(probe.functional));
      const std::vector<Variances> at_probes = posterior.variances(functionals, setup_.log());
      for (std::size_t i = 0; i < at_probes.size(); ++i) summary_.probes[i].variances = at_probes[i];
      variances = posterior.variance_fields(request.variance, setup_.log());
      std::vector<std::uint64_t> keys(request.samples);
      for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = random_key(request.sample_key, i);
      samples = posterior.samples(keys, setup_.log());
    });
    summary_.laplace->std_field = {.samples = variances.samples, .relative_error = variances.relative_error};
    end_stage(stage::posterior);
    save([&](FieldOutput& fields) {
      fields.add_parameters("_prior_std", square_root(std::move(variances.prior)));
      fields.add_parameters("_posterior_std", square_root(std::move(variances.posterior)));
      for (int i = 0; i < request.samples; ++i)
        fields.add_parameters(fmt::format("_sample_{}", i + 1), samples[i], false);
    });
  }

  void evaluate_probes(const Vector& parameter, std::optional<double> ProbeSummary::* entry) {
    for (std::size_t i = 0; i < probes_.size(); ++i) summary_.probes[i].*entry = dot(probes_[i].functional, parameter);
  }

  void compare_with_truth(Vector parameter, std::optional<double> ParameterSummary::* entry) {
    parameter.add(-1, truth_.in(model()));
    const std::vector<double> errors = model().parameter_l2_norms(parameter);
    const std::vector<double> sizes = model().parameter_l2_norms(truth_.in(model()));
    for (std::size_t i = 0; i < errors.size(); ++i) summary_.problem.parameters[i].*entry = errors[i] / sizes[i];
  }

  void end_stage(const char* name) {
    const Traffic sent = busiest_traffic_since(traffic_, communicator_);
    const SolveCounts counts = setup_.solve_counts();
    const HardwareSummary& hardware = summary_.hardware = setup_.hardware();
    summary_.problem.solver = model().solver_description();
    summary_.stages.push_back(
        {.name = name,
         .seconds = communicator_.max(stage_clock_.seconds()),
         .peak_memory_bytes = communicator_.max(peak_memory_bytes()),
         .counts = {.fine_solves = counts.fine_solves - counts_.fine_solves,
                    .krylov_iterations = counts.krylov_iterations - counts_.krylov_iterations},
         .kernels = hardware.kernels,
         .solves = hardware.solves,
         .recomputes = setup_.recomputes(),
         .peak_device_bytes = hardware.budget_bytes ? static_cast<double>(hardware.counters.peak_bytes) : 0,
         .traffic = sent});
    counts_ = counts;
    traffic_ = traffic();
    stage_clock_ = {};
  }

  /// Writes the results of the stage that has just ended.
  void save(const std::function<void(FieldOutput&)>& write_results) {
    const bool is_first = !files_.has_written();
    FieldOutput fields(model(), file_, files_);
    if (is_first && summary_.problem.has_priors) fields.add_parameters("_prior_mean", model().prior().mean());
    write_results(fields);
    files_.write_fields();
    summary_.stages.back().output_seconds = stage_clock_.seconds();
    summary_.stages.back().peak_memory_bytes = communicator_.max(peak_memory_bytes());
    files_.write_summary(current_summary());
    summary_.stages.back().output_seconds = std::exchange(stage_clock_, {}).seconds();
    traffic_ = traffic();
    if (summary_.stages.size() > 1) announce_stage();
  }

  void announce_stage() { observer_.stage_finished(summary_.stages.back()); }

  const Summary& current_summary() {
    summary_.seconds = clock_.seconds();
    summary_.notes = setup_.log().notes();
    summary_.warnings = setup_.log().warnings();
    summary_.files = files_.written();
    return summary_;
  }

  /// Makes no collective call, since the other ranks may not have failed.
  void record_failure(const std::string& message) {
    summary_.status = Summary::Status::failed;
    summary_.error = message;
    files_.try_to_write_summary(current_summary());
    if (is_map_saved_)
      observer_.note("the results so far, with the optimiser's best iterate, are in " + files_.path().string());
  }

  Setup& setup_;
  const ProblemFile& file_;
  ResultFiles& files_;
  Communicator communicator_;
  StudyObserver& observer_;
  Stopwatch clock_, stage_clock_;
  SolveCounts counts_;  // at the start of the stage
  Traffic traffic_;     // likewise
  Summary summary_;
  std::vector<Probe> probes_;
  KeptParameter truth_, map_;
  Readings readings_;
  std::vector<double> predicted_;
  std::shared_ptr<const InverseProblem> problem_;
  std::shared_ptr<const Linearization> point_;
  std::optional<double> largest_curvature_;  // that the MAP stage saw
  std::optional<Eigenpairs> pairs_;
  bool point_recomputes_ = false, is_map_saved_ = false;
};

}  // namespace

Summary run_study(const StudyRequest& request, const std::filesystem::path& folder, const Communicator& communicator,
                  StudyObserver& observer) {
  const Stopwatch clock;
  Setup setup(request, stages_of_run, communicator, observer);
  setup.require_room();
  ResultFiles files(folder, setup.file(), communicator);
  setup.build_model();
  return Run(setup, files, communicator, observer, clock).invert();
}

Summary forward_study(const StudyRequest& request, const std::vector<std::string>& at,
                      const std::filesystem::path& folder, const Communicator& communicator, StudyObserver& observer) {
  const Stopwatch clock;
  Setup setup(request, stages_of_forward, communicator, observer, Purpose::forward_solve);
  const ParameterValue value = setup.file().parameter_value(at, "--at", setup.file().prior_mean());
  setup.require_room();
  ResultFiles files(folder, setup.file(), communicator);
  setup.build_model();
  return Run(setup, files, communicator, observer, clock).solve_forward(value);
}

}  // namespace infem
