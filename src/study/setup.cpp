#include "study/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include "base/host_limits.hpp"
#include "base/threads.hpp"
#include "infem/errors.hpp"
#include "model/quantities/quantities.hpp"
#include "study/chains/arrangement.hpp"
#include "study/data_summary.hpp"
#include "study/format_bytes.hpp"
#include "study/prior_advice.hpp"
#include "study/store/fingerprint.hpp"

namespace infem {
namespace {

bool add_if_new(std::vector<std::string>& messages, std::string_view message) {
  if (std::ranges::find(messages, message) != messages.end()) return false;
  messages.emplace_back(message);
  return true;
}

ProblemFile read_on_every_rank(const StudyRequest& request, Purpose purpose, InputRecord& record,
                               const Communicator& communicator) {
  ProblemFile file;
  communicator.agree_on_errors([&] { file = record.read(request.document, purpose); });
  return file;
}

int checked_groups(int groups, bool may_sample, int ranks, Reporter& reporter) {
  if (groups < 1 || ranks % groups != 0) {
    throw InputError(fmt::format("--groups is {}, but it must divide the number of ranks, which is {}{}", groups, ranks,
                                 groups > ranks ? "; start more with mpirun -n" : ""));
  }
  if (groups == 1 || may_sample) return groups;
  reporter.note(
      "--groups has no effect, since the file has no [laplace] or [mcmc] table, and fewer experiments than that");
  return 1;
}

}  // namespace

void MessageLog::note(std::string_view message) {
  if (add_if_new(notes_, message)) next_->note(message);
}

void MessageLog::warning(std::string_view message) {
  if (add_if_new(warnings_, message)) next_->warning(message);
}

void MessageLog::share_warnings(const Communicator& communicator) {
  std::vector<char> own;
  for (; shared_ < warnings_.size(); ++shared_) {
    own.insert(own.end(), warnings_[shared_].begin(), warnings_[shared_].end());
    own.push_back('\0');
  }
  const std::vector<char> all = communicator.gather_all(own);
  std::istringstream messages(std::string(all.begin(), all.end()));
  for (std::string message; std::getline(messages, message, '\0');) warning(message);
  shared_ = warnings_.size();
}

Setup::Setup(const StudyRequest& request, StageList stages, Communicator communicator, StudyObserver& observer,
             Purpose purpose)
    : communicator_(std::move(communicator)),
      observer_(&observer),
      log_(observer),
      record_(std::make_shared<InputRecord>()),
      file_(read_on_every_rank(request, purpose, *record_, communicator_)),
      own_threads_(use_threads(communicator_, request.threads, log_)),
      threads_(static_cast<int>(communicator_.max(own_threads_))),
      group_count_(checked_groups(request.groups,
                                  file_.laplace || file_.mcmc ||
                                      std::cmp_greater_equal(file_.model.experiment_count(), request.groups) ||
                                      purpose == Purpose::program,
                                  communicator_.size(), log_)),
      placement_(request.placement ? *request.placement : open_placement(request.device, communicator_, log_)),
      program_bytes_(peak_memory_bytes()),
      planner_(file_.model, placement_, communicator_, group_count_, program_bytes_),
      stages_(stages(file_, planner_.model().parameter_dofs())) {
  problem_.has_priors = file_.has_priors;
  for (const std::string& note : file_.notes) log_.note(note);
  if (!placement_.may_fall_back || !placement_.accelerator()) return;
  for (const StageRequest& stage : stages_) {
    if (const std::string shortage = planner_.device_shortage(planner_.plan(stage)); !shortage.empty()) {
      take_cpu(shortage);
      return;
    }
  }
  reserve_ = communicator_.duplicate();
}

Fingerprint Setup::fingerprint() const { return record_->fingerprint(file_); }

void Setup::take_cpu(const std::string& reason) {
  fallback_ = reason;
  log_.warning("auto falls back to the CPU: " + reason);
  placement_ = {};
  planner_ = Planner(file_.model, placement_, communicator_, group_count_, program_bytes_);
}

DeviceCounters Setup::counters() const {
  if (card_counters_) return *card_counters_;
  // With a card in use, the CPU's share would hide the card's.
  const auto card = placement_.accelerator();
  const DeviceCounters& own = (card ? card : cpu_device())->counters();
  return {.launches = communicator_.sum(own.launches),
          .bytes_to_device = communicator_.sum(own.bytes_to_device),
          .bytes_to_host = communicator_.sum(own.bytes_to_host),
          .peak_bytes = static_cast<std::int64_t>(communicator_.max(static_cast<double>(own.peak_bytes)))};
}

SolveCounts Setup::solve_counts() const {
  const auto total = [&](std::int64_t (PdeModel::*count)() const) {
    return (model().*count)() + (groups_ ? groups_->total(count) : 0);
  };
  return {.fine_solves = counts_on_card_.fine_solves + total(&PdeModel::fine_solves),
          .krylov_iterations = counts_on_card_.krylov_iterations + total(&PdeModel::krylov_iterations)};
}

std::shared_ptr<const InverseProblem> Setup::inverse_problem(const Readings& readings) const {
  if (groups_ && groups_->divides_experiments()) return groups_->problem_by_experiments(readings);
  return model().inverse_problem(readings);
}

HardwareSummary Setup::hardware() const {
  const std::string solves = model_ ? model_->solves_backend() : planner_.model().solves_backend();
  return {.kernels = placement_.kernels->backend(),
          .solves = solves,
          .kernels_hardware = placement_.kernels->description(),
          .solves_hardware = (solves == placement_.solves->backend() ? placement_.solves : cpu_device())->description(),
          .ranks = communicator_.size(),
          .groups = group_count_,
          .threads = threads_,
          .counters = counters(),
          .budget_bytes = planner_.device_budget(),
          .fallback = fallback_};
}

Plan Setup::plan() const {
  const MemoryModel& model = planner_.model();
  Plan plan;
  plan.hardware = hardware();
  plan.state_dofs = model.state_dofs();
  plan.parameter_dofs = model.parameter_dofs();
  plan.symmetric = model.is_symmetric();
  plan.solver = model.solver_description();
  for (const StageRequest& stage : stages_) plan.stages.push_back(planner_.plan(stage));
  if (plan.stages.back().name == stage::mcmc) {
    MemoryEstimate& memory = plan.stages.back().memory;
    const double bytes = arrange_chains(*this, *file_.mcmc, memory.host_bytes()).bytes;
    if (bytes > 0) memory.items.push_back({"chains side by side", bytes, 0});
  }
  const auto neediest = [&](double (MemoryEstimate::*bytes)() const) -> const StagePlan& {
    return *std::ranges::max_element(plan.stages, {}, [&](const StagePlan& stage) { return (stage.memory.*bytes)(); });
  };
  const StagePlan& on_host = neediest(&MemoryEstimate::host_bytes);
  const StagePlan& on_device = neediest(&MemoryEstimate::device_bytes);
  plan.host_bytes = communicator_.max(on_host.memory.host_bytes());
  plan.device_bytes = on_device.memory.device_bytes();
  plan.shortage = planner_.device_shortage(on_device);
  if (plan.shortage.empty()) plan.shortage = planner_.host_shortage(on_host);
  return plan;
}

void Setup::require_room() {
  const Plan planned = plan();
  if (!planned.shortage.empty()) throw ResourceError(planned.shortage);
  problem_.estimated_memory_bytes = planned.host_bytes;
  problem_.estimated_device_bytes = planned.device_bytes;
}

void Setup::plan_stages(const MapOptions& map, const std::optional<LaplaceRequest>& laplace) {
  ProblemFile asked = file_;
  asked.map = map;
  asked.laplace = laplace;
  stages_ = stages_of_run(asked, planner_.model().parameter_dofs());
  const StageRequest& next = *std::ranges::find(stages_, laplace ? stage::eigenpairs : stage::map, &StageRequest::name);
  const std::string shortage = planner_.host_shortage(planner_.plan(next), peak_memory_bytes() - program_bytes_);
  if (!shortage.empty()) throw ResourceError(shortage);
}

void Setup::prepare_stage(const std::string& name) {
  const auto request = std::ranges::find(stages_, name, &StageRequest::name);
  if (request == stages_.end()) return;
  const StagePlan stage = planner_.plan(*request);
  if (const std::string shortage = planner_.device_shortage(stage); !shortage.empty()) throw ResourceError(shortage);
  recomputes_ = stage.recomputes;
  if (model_) model_->recompute_coefficients(recomputes_);
  if (request->splits_into_groups && group_count_ > 1 && !groups_) groups_.emplace(model(), group_count_, log_);
  if (groups_) groups_->copy().recompute_coefficients(recomputes_);
  if (recomputes_) {
    log_.note(fmt::format(
        "to fit the device's budget of {}, the stage {} recomputes the PDE's coefficients instead of storing them; "
        "that is slower, and takes an estimated {}",
        format_bytes(planner_.device_budget().value_or(0)), name, format_bytes(stage.memory.device_bytes())));
  }
  if (const std::string warning = planner_.device_warning(stage); !warning.empty()) log_.warning(warning);
}

bool Setup::all_ranks_can_fall_back() const {
  // A rank that has not failed is waiting for this one inside a solve, and cannot be called away.
  constexpr double patience = 5;
  return reserve_ && placement_.accelerator() && reserve_->all_arrive_within(patience);
}

void Setup::run_stage(const std::string& name, const std::function<void()>& work,
                      const std::function<void()>& leave_card) {
  try {
    prepare_stage(name);
    work();
  } catch (const ResourceError& error) {
    if (!all_ranks_can_fall_back()) throw;
    if (leave_card) leave_card();
    card_counters_ = counters();
    // Messages may still be on their way to the old model's buffers.
    if (communicator_.size() > 1) abandoned_model_ = model_;
    const bool had_model = model_.has_value();
    if (had_model) counts_on_card_ = solve_counts();
    abandoned_groups_ = std::exchange(groups_, {});
    model_.reset();
    take_cpu(fmt::format("in the stage {}, {}", name, error.what()));
    require_room();
    if (had_model) model_.emplace(file_.model, reserve_.value(), placement_, log_);
    prepare_stage(name);
    work();
  }
  log_.share_warnings(communicator_);
}

void Setup::build_model() {
  const ModelDescription& description = file_.model;
  run_stage(stage::setup, [&] {
    model_.emplace(description, card_counters_ ? reserve_.value() : communicator_, placement_, log_);
    for (const auto& [name, value] : file_.output.fields) model_->prepare_output(value);
    // A fault in a quantity should not wait for the stages before its own.
    if (file_.predict) static_cast<void>(Quantities(*model_, file_.predict->sets));
  });
  const PdeModel& model = this->model();
  problem_.mesh = description.mesh;
  for (const std::int64_t dofs : model.dofs_of_states()) {
    problem_.states.push_back({description.pde.states[problem_.states.size()], dofs});
  }
  problem_.state_dofs = model.state_dofs();
  for (const std::int64_t dofs : model.parameter_dofs()) {
    const ParameterDescription& parameter = description.parameters[problem_.parameters.size()];
    problem_.parameters.push_back(
        {parameter, dofs, prior_scales(parameter.prior, dimension_of(parameter, description.mesh.dimension))});
    problem_.parameter_dofs += dofs;
  }
  const auto* measured = std::get_if<Readings>(&file_.data);
  problem_.data = summarise_data(file_, measured != nullptr ? *measured : Readings(), {});
  problem_.time = description.pde.time;
  problem_.checkpoints = model.checkpoint_count();
  problem_.experiments = static_cast<int>(description.experiment_count());
  problem_.operators = model.operator_count();
  problem_.linear = model.is_linear();
  problem_.symmetric = model.is_symmetric();
  problem_.solver = model.solver_description();
  observer_->problem_built(problem_, hardware());
  for (const ParameterSummary& parameter : problem_.parameters) advise_on_prior(parameter, problem_.mesh, log_);
}

Plan plan_study(const StudyRequest& request, const Communicator& communicator, StudyObserver& observer) {
  return Setup(request, stages_of_run, communicator, observer).plan();
}

}  // namespace infem
