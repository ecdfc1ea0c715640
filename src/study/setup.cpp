#include "study/setup.hpp"

#include <algorithm>
#include <utility>

#include "base/threads.hpp"
#include "model/memory_estimate.hpp"
#include "study/prior_advice.hpp"

namespace infem {
namespace {

bool add_if_new(std::vector<std::string>& messages, std::string_view message) {
  if (std::ranges::find(messages, message) != messages.end()) return false;
  messages.emplace_back(message);
  return true;
}

ProblemFile read_on_every_rank(const StudyRequest& request, const Communicator& communicator) {
  ProblemFile file;
  communicator.agree_on_errors([&] { file = read_problem_file(request.problem_file, request.overrides); });
  return file;
}

}  // namespace

void MessageLog::note(std::string_view message) {
  if (add_if_new(notes_, message)) next_->note(message);
}

void MessageLog::warning(std::string_view message) {
  if (add_if_new(warnings_, message)) next_->warning(message);
}

Setup::Setup(const StudyRequest& request, Communicator communicator, StudyObserver& observer)
    : communicator_(std::move(communicator)),
      observer_(&observer),
      log_(observer),
      file_(read_on_every_rank(request, communicator_)),
      threads_(static_cast<int>(communicator_.max(use_threads(communicator_, request.threads, log_)))),
      placement_(open_placement(request.device, communicator_, log_)) {
  for (const std::string& note : file_.notes) log_.note(note);
}

HardwareSummary Setup::hardware() const {
  DeviceCounters total;
  const auto add = [&](const Device& device) {
    const DeviceCounters& own = device.counters();
    total.launches += communicator_.sum(own.launches);
    total.bytes_to_device += communicator_.sum(own.bytes_to_device);
    total.bytes_to_host += communicator_.sum(own.bytes_to_host);
    const double peak = communicator_.max(static_cast<double>(own.peak_bytes));
    total.peak_bytes = std::max(total.peak_bytes, static_cast<std::int64_t>(peak));
  };
  // With a card in use, the CPU's share would hide the card's.
  const bool kernels_on_cpu = placement_.kernels == cpu_device();
  if (!kernels_on_cpu) add(*placement_.kernels);
  if (kernels_on_cpu || (placement_.solves != placement_.kernels && placement_.solves != cpu_device())) {
    add(*placement_.solves);
  }
  return {.kernels = placement_.kernels->backend(),
          .solves = placement_.solves->backend(),
          .kernels_hardware = placement_.kernels->description(),
          .solves_hardware = placement_.solves->description(),
          .ranks = communicator_.size(),
          .threads = threads_,
          .counters = total};
}

void Setup::check_memory(const ExtraMemory& extra) {
  const int ranks = communicator_.size();
  const double parameter_dofs = estimate_memory(file_.model, placement_, ranks, 0).parameter_dofs;
  MemoryEstimate estimate = estimate_memory(file_.model, placement_, ranks, extra.parameter_vectors(parameter_dofs));
  estimate.host_bytes += extra.host_bytes / ranks;
  problem_.estimated_memory_bytes = estimate.host_bytes;
  require_host_memory(estimate, communicator_);
}

PdeModel Setup::build_model() {
  const ModelDescription& description = file_.model;
  PdeModel model(description, communicator_, placement_, log_);
  problem_.mesh = description.mesh;
  problem_.state = description.pde.state;
  problem_.parameter = description.pde.parameter;
  problem_.state_dofs = model.dofs(Field::state);
  problem_.parameter_dofs = model.dofs(Field::parameter);
  problem_.sensors = std::ssize(description.sensors.points);
  problem_.linear = model.is_linear();
  problem_.symmetric = model.is_symmetric();
  problem_.solver = model.solver_description();
  problem_.prior = description.prior;
  problem_.prior_scales = prior_scales(description.prior, description.mesh.dimension);
  observer_->problem_built(problem_, hardware());
  advise_on_prior(problem_, log_);
  return model;
}

}  // namespace infem
