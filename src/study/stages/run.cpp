#include "study/stages/run.hpp"

#include <utility>

#include "base/host_limits.hpp"
#include "infem/errors.hpp"
#include "study/store/store.hpp"

namespace infem {

Run::Run(Setup& setup, ResultFiles& files, Store& store, Communicator communicator, StudyObserver& observer,
         Stopwatch clock)
    : setup_(setup),
      files_(files),
      store_(store),
      communicator_(std::move(communicator)),
      observer_(observer),
      clock_(clock),
      stage_clock_(clock) {}

Summary Run::perform(const std::function<void()>& stages) {
  summary_.problem = setup_.problem();
  summary_.synthetic = std::holds_alternative<SyntheticData>(file().data);
  if (!summary_.synthetic) found_.readings = std::get<Readings>(file().data);
  try {
    stages();
    summary_.status = Summary::Status::done;
    files_.write_summary(current_summary());
  } catch (const Interrupted&) {
    if (store_.is_claimed()) record_end(Summary::Status::unfinished, "");
    if (store_.has_progress()) observer_.note("the work so far is stored, and --resume goes on from there");
    throw;
  } catch (const InputError& error) {
    // A fault in the input that shows at the first solve is no reason to replace earlier results.
    if (store_.is_claimed()) record_end(Summary::Status::failed, error.what());
    throw;
  } catch (const ResourceError& error) {
    if (store_.is_claimed() || !store_.has_earlier_run()) record_end(Summary::Status::failed, error.what());
    if (store_.has_progress()) observer_.note("--resume goes on from the last checkpoint");
    throw;
  } catch (const std::exception& error) {
    if (store_.is_claimed() || !store_.has_earlier_run()) record_end(Summary::Status::failed, error.what());
    throw;
  }
  return summary_;
}

void Run::compute(const char* name, const std::function<void()>& work) {
  const auto with_probes = [&] {
    std::vector<Probe>& probes = found_.on_device.probes;
    if (probes.empty()) probes = model().parameter_probes(file().output.probes);
    work();
  };
  try {
    setup_.run_stage(name, with_probes, [&] {
      found_.truth.leave_device();
      found_.map.leave_device();
      const Findings::OnDevice dropped = std::exchange(found_.on_device, {});
    });
  } catch (const CheckpointFailure& failure) {
    failure.throw_cause();
  }
}

void Run::compute_with_checkpoints(const char* name, const std::string& settings,
                                   const std::function<void(Checkpoints&)>& work) {
  compute_step(name, name, settings, work);
}

void Run::compute_step(const char* name, const char* step, const std::string& settings,
                       const std::function<void(Checkpoints&)>& work) {
  compute(name, [&] { store_.with_checkpoints(step, settings, work); });
}

void Run::end_stage(const char* name) {
  const Store::Cost saving = store_.take_cost();
  for (const auto& [title, count] : Traffic::counts) traffic_.*count += saving.traffic.*count;
  const Traffic sent = busiest_traffic_since(traffic_, communicator_);
  const SolveCounts counts = setup_.solve_counts();
  const HardwareSummary& hardware = summary_.hardware = setup_.hardware();
  summary_.problem.solver = model().solver_description();
  summary_.stages.push_back(
      {.name = name,
       .seconds = communicator_.max(stage_clock_.seconds() - saving.seconds),
       .output_seconds = saving.seconds,
       .peak_memory_bytes = communicator_.max(peak_memory_bytes()),
       .counts = {.fine_solves = counts.fine_solves - counts_.fine_solves,
                  .krylov_iterations = counts.krylov_iterations - counts_.krylov_iterations},
       .kernels = hardware.kernels,
       .solves = hardware.solves,
       .recomputes = setup_.recomputes(),
       .peak_device_bytes = hardware.budget_bytes ? static_cast<double>(hardware.counters.peak_bytes) : 0,
       .traffic = sent,
       .start = store_.start_of(name)});
  counts_ = counts;
  traffic_ = traffic();
  stage_clock_ = {};
}

void Run::save(const std::function<void(FieldOutput&)>& write_results) {
  const bool is_first = !files_.has_written();
  const double saving_seconds = summary_.stages.back().output_seconds;
  store_.claim();
  FieldOutput fields(model(), file(), files_);
  if (is_first && summary_.problem.has_priors) fields.add_parameters("_prior_mean", model().prior().mean());
  if (write_results) write_results(fields);
  files_.write_fields();
  summary_.stages.back().output_seconds = saving_seconds + stage_clock_.seconds();
  summary_.stages.back().peak_memory_bytes = communicator_.max(peak_memory_bytes());
  files_.write_summary(current_summary());
  summary_.stages.back().output_seconds = saving_seconds + std::exchange(stage_clock_, {}).seconds();
  traffic_ = traffic();
  if (summary_.stages.size() > 1) announce_stage();
}

std::optional<DeviceCounters> Run::device_counters() const {
  const HardwareSummary hardware = setup_.hardware();
  return hardware.budget_bytes ? std::optional(hardware.counters) : std::nullopt;
}

std::optional<DeviceCounters> Run::counters_since(const std::optional<DeviceCounters>& start) const {
  if (!start) return std::nullopt;
  const DeviceCounters now = setup_.hardware().counters;
  return DeviceCounters{.launches = now.launches - start->launches,
                        .bytes_to_device = now.bytes_to_device - start->bytes_to_device,
                        .bytes_to_host = now.bytes_to_host - start->bytes_to_host};
}

void Run::evaluate_probes(const Vector& parameter, std::optional<double> ProbeSummary::* entry) {
  const std::vector<Probe>& probes = found_.on_device.probes;
  for (std::size_t i = 0; i < probes.size(); ++i) summary_.probes[i].*entry = dot(probes[i].functional, parameter);
}

const Summary& Run::current_summary() {
  summary_.seconds = clock_.seconds();
  summary_.notes = log().notes();
  summary_.warnings = log().warnings();
  summary_.files = files_.written();
  return summary_;
}

// It makes no collective call, since the other ranks may not have failed.
void Run::record_end(Summary::Status status, const std::string& message) {
  summary_.status = status;
  summary_.error = message;
  files_.try_to_write_summary(current_summary());
  if (found_.is_map_saved) {
    observer_.note("the results so far, with the optimiser's best iterate, are in " + files_.path().string());
  }
}

}  // namespace infem
