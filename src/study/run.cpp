#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/errors.hpp"
#include "base/host_limits.hpp"
#include "base/random.hpp"
#include "base/stopwatch.hpp"
#include "study/output/result_files.hpp"
#include "study/setup.hpp"
#include "study/study.hpp"
#include "study/synthetic_data.hpp"

namespace infem {
namespace {

ExtraMemory memory_of_stages(const ProblemFile& file) {
  const int samples = file.laplace ? file.laplace->samples : 0;
  const auto vectors = [&file, samples](double dofs) {
    const double map = file.map ? map_vector_count(dofs) : 0;
    const double laplace = file.laplace ? eigen_vector_count(file.laplace->eigen, dofs) + samples : 0;
    return std::max(map, laplace) + static_cast<double>(file.output.probes.points.size()) + 2;
  };
  const int plotted = (file.laplace ? 5 : 3) + samples + file.model.pde.state.components;
  return {.parameter_vectors = vectors, .host_bytes = plot_memory_bytes(file.model, plotted)};
}

/// Empty for synthetic data.
std::filesystem::path data_file_of(const ProblemFile& file) {
  if (!std::holds_alternative<Readings>(file.data)) return {};
  const std::string& file_and_line = file.model.sensors.origins.front();
  return file_and_line.substr(0, file_and_line.rfind(':'));
}

Vector square_root(const Vector& variance) {
  std::vector<double> values = variance.to_host();
  for (double& value : values) value = std::sqrt(value);
  return Vector::from_host(variance.layout(), values);
}

/// The stages of one run, and what each leaves for the next.
class Run {
 public:
  Run(Setup& setup, const PdeModel& model, ResultFiles& files, Communicator communicator, StudyObserver& observer,
      Stopwatch clock)
      : setup_(setup),
        file_(setup.file()),
        model_(model),
        files_(files),
        communicator_(std::move(communicator)),
        observer_(observer),
        clock_(clock),
        stage_clock_(clock) {}

  Summary run() {
    locate_probes();
    try {
      run_stages();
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

 private:
  void run_stages() {
    if (const auto* request = std::get_if<SyntheticData>(&file_.data)) {
      make_data(*request);
    } else {
      readings_ = std::get<Readings>(file_.data);
      summary_.noise_std = readings_.noise_std;
    }
    if (file_.map) {
      find_map(*file_.map);
    } else {
      setup_.log().note("the file has no [map] or [laplace] table, so nothing is inferred");
      if (!truth_) save([] {});
    }
    if (file_.laplace) describe_posterior(*file_.laplace, find_spectrum(file_.laplace->eigen));
    summary_.status = Summary::Status::done;
    files_.write_summary(current_summary());
  }

  void locate_probes() {
    probes_ = model_.parameter_probes(file_.output.probes);
    for (const Point& point : file_.output.probes.points) summary_.probes.emplace_back().at = point;
    summary_.problem = setup_.problem();
    summary_.synthetic = std::holds_alternative<SyntheticData>(file_.data);
    end_stage(stage::setup);
    announce_stage();
  }

  void make_data(const SyntheticData& request) {
    truth_ = true_parameter(model_, request);
    const Vector state = model_.solve_state(*truth_);
    readings_ = add_noise(model_.observe(state), request);
    summary_.noise_std = readings_.noise_std;
    evaluate_probes(*truth_, &ProbeSummary::truth);
    end_stage(stage::synthetic_data);
    save([&] {
      plot(Field::parameter, "truth", *truth_);
      plot(Field::state, "truth", state);
      files_.write_synthetic_data(file_.model, readings_);
    });
  }

  void find_map(MapOptions options) {
    MapSummary map;
    options.on_step = [&](const NewtonStep& step) {
      map.history.push_back(step);
      observer_.newton_step(step);
    };
    problem_ = model_.inverse_problem(readings_);
    const MapResult result = find_map_point(*problem_, options);
    point_ = result.point;
    map.converged = result.converged();
    map.cost = result.cost;
    map.misfit = result.misfit;
    map.regularization = result.regularization;
    map.gradient_norm = result.gradient_norm;
    map.reference_gradient_norm = result.reference_gradient_norm;
    map.newton_iterations = result.newton_iterations;
    map.cg_iterations = result.cg_iterations;
    map.rms_standardized_residual = std::sqrt(2 * result.misfit / static_cast<double>(readings_.values.size()));
    if (truth_) {
      map.relative_error = relative_error(point_->parameter());
      map.prior_mean_relative_error = relative_error(model_.prior().mean());
    }
    if (map.converged) warn_of_poor_fit(map.rms_standardized_residual);
    summary_.map = std::move(map);
    evaluate_probes(point_->parameter(), &ProbeSummary::map);
    end_stage(stage::map);
    save([&] {
      const Vector& state = PdeModel::state_at(*point_);
      plot(Field::parameter, "map", point_->parameter());
      plot(Field::state, "map", state);
      files_.write_sensor_fit(file_.model, readings_, model_.observe(state));
    });
    is_map_saved_ = true;
    if (!result.converged()) throw SolveError(result.failure);
  }

  Eigenpairs find_spectrum(const EigenOptions& options) {
    Eigenpairs pairs = find_eigenpairs(*problem_, *point_, options, setup_.log());
    summary_.laplace = {.hessian = options.hessian,
                        .eigenvalues = pairs.values,
                        .smallest_seen = pairs.smallest_seen,
                        .largest_omitted = pairs.largest_omitted,
                        .hessian_actions = pairs.hessian_actions,
                        .std_field = std::nullopt};
    end_stage(stage::eigenpairs);
    save([] {});
    return pairs;
  }

  void describe_posterior(const LaplaceRequest& request, Eigenpairs pairs) {
    const LaplacePosterior posterior(model_.prior(), point_->parameter(), std::move(pairs), setup_.log());
    point_.reset();  // its state and solver are the largest things held
    for (std::size_t i = 0; i < probes_.size(); ++i) {
      summary_.probes[i].variances = posterior.variances(probes_[i]);
      setup_.log().progress("probe variances", static_cast<std::int64_t>(i) + 1, std::ssize(probes_));
    }
    const VarianceFields variances = posterior.variance_fields(request.variance, setup_.log());
    summary_.laplace->std_field = {.samples = variances.samples, .relative_error = variances.relative_error};
    std::vector<Vector> samples;
    for (int i = 0; i < request.samples; ++i) {
      samples.push_back(posterior.sample(random_key(request.sample_key, i)));
      setup_.log().progress("posterior samples", i + 1, request.samples);
    }
    end_stage(stage::posterior);
    save([&] {
      plot(Field::parameter, "prior_std", square_root(variances.prior));
      plot(Field::parameter, "posterior_std", square_root(variances.posterior));
      for (int i = 0; i < request.samples; ++i) plot(Field::parameter, fmt::format("sample_{}", i + 1), samples[i]);
    });
  }

  void evaluate_probes(const Vector& parameter, std::optional<double> ProbeSummary::* entry) {
    for (std::size_t i = 0; i < probes_.size(); ++i) summary_.probes[i].*entry = dot(probes_[i], parameter);
  }

  [[nodiscard]] double relative_error(Vector parameter) const {
    parameter.add(-1, *truth_);
    return model_.parameter_l2_norm(parameter) / model_.parameter_l2_norm(*truth_);
  }

  void warn_of_poor_fit(double rms) {
    constexpr double beyond_chance = 3;
    if (rms <= beyond_chance) return;
    setup_.log().warning(fmt::format(
        "the MAP point misses the data by {:.3g} times noise_std (root mean square), so its uncertainty is "
        "understated; check noise_std, the units of the data, the model, and whether the prior is too narrow",
        rms));
  }

  void plot(Field field, const std::string& suffix, const Vector& values) {
    const FieldDescription& described = field == Field::state ? file_.model.pde.state : file_.model.pde.parameter;
    files_.add_field(described.name + "_" + suffix, described.components, model_.plot_values(field, values));
  }

  void end_stage(const char* name) {
    const SolveCounts counts{.fine_solves = model_.fine_solves(), .krylov_iterations = model_.krylov_iterations()};
    summary_.hardware = setup_.hardware();
    summary_.problem.solver = model_.solver_description();
    summary_.stages.push_back({.name = name,
                               .seconds = communicator_.max(stage_clock_.seconds()),
                               .peak_memory_bytes = communicator_.max(peak_memory_bytes()),
                               .counts = {.fine_solves = counts.fine_solves - counts_.fine_solves,
                                          .krylov_iterations = counts.krylov_iterations - counts_.krylov_iterations}});
    counts_ = counts;
    stage_clock_ = {};
  }

  /// Writes the results of the stage that has just ended.
  void save(const std::function<void()>& write_results) {
    if (!files_.has_written()) {
      files_.start(model_.plot_mesh());
      plot(Field::parameter, "prior_mean", model_.prior().mean());
    }
    write_results();
    files_.write_fields();
    summary_.stages.back().output_seconds = stage_clock_.seconds();
    summary_.stages.back().peak_memory_bytes = communicator_.max(peak_memory_bytes());
    files_.write_summary(current_summary());
    summary_.stages.back().output_seconds = std::exchange(stage_clock_, {}).seconds();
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
  const PdeModel& model_;
  ResultFiles& files_;
  Communicator communicator_;
  StudyObserver& observer_;
  Stopwatch clock_, stage_clock_;
  SolveCounts counts_;  // at the start of the stage
  Summary summary_;
  std::vector<Vector> probes_;
  std::optional<Vector> truth_;
  Readings readings_;
  std::shared_ptr<const InverseProblem> problem_;
  std::shared_ptr<const Linearization> point_;
  bool is_map_saved_ = false;
};

}  // namespace

Summary run_study(const StudyRequest& request, const std::filesystem::path& folder, const Communicator& communicator,
                  StudyObserver& observer) {
  const Stopwatch clock;
  Setup setup(request, communicator, observer);
  setup.check_memory(memory_of_stages(setup.file()));
  ResultFiles files(folder, data_file_of(setup.file()), communicator);
  const PdeModel model = setup.build_model();
  return Run(setup, model, files, communicator, observer, clock).run();
}

}  // namespace infem
