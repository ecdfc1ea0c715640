#include "study/chains/crew.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <exception>
#include <thread>
#include <utility>

#include "base/outcome.hpp"
#include "device/own_cpu.hpp"

namespace infem {
namespace {

constexpr std::array state_vectors = {&ChainState::offset, &ChainState::mean, &ChainState::squares};

/// From a model on the same ranks, which numbers its unknowns alike.
Vector copy_for(const PdeModel& model, const Vector& vector) {
  const auto& layout = model.prior().mean().layout();
  return layout == vector.layout() ? vector : Vector::from_host(layout, vector.to_host());
}

Approximation with_vectors(const Approximation& given, const std::function<Vector(const Vector&)>& copy) {
  return {copy(given.mode), given.eigenvalues, one_by_one(given.eigenvectors, copy), given.has_spread};
}

/// The first `work` runs on the calling thread. Throws the first error once all have ended.
void run_side_by_side(int count, int threads_each, const std::function<void(int)>& work) {
  if (count == 1) return work(0);
  std::vector<std::exception_ptr> errors(count);
  const auto run = [&](int i) {
    const int outer_threads = omp_get_max_threads();
    omp_set_num_threads(threads_each);
    errors[i] = error_of([&] { work(i); });
    omp_set_num_threads(outer_threads);
  };
  if (threads_each == 1) {
#pragma omp parallel for num_threads(count) schedule(static, 1)
    for (int i = 0; i < count; ++i) run(i);
  } else {  // A nested team of OpenMP's would start new threads for each loop.
    std::vector<std::jthread> others;
    for (int i = 1; i < count; ++i) others.emplace_back(run, i);
    run(0);
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace

ChainCrew::ChainCrew(const Setup& setup, const ChainTask& task, const Approximation& approximation, std::int64_t steps,
                     const std::vector<ChainState>& states)
    : ranks_(setup.communicator()),
      chain_count_(task.options.chains),
      arrangement_(arrange_chains(setup, task.options)) {
  PdeModel model = setup.model();
  std::optional<Approximation> of_group;
  std::vector<ChainState> own_states;
  Dealer::Share share{0, static_cast<std::size_t>(chain_count_)};
  if (arrangement_.groups > 1) {
    const RankGroups groups(ranks_, arrangement_.groups);
    is_first_model_counted_ = setup.groups() != nullptr;
    model = is_first_model_counted_ ? setup.groups()->copy() : model.copy_on(groups.own(), Reporter::silent());
    const auto side = [](const PdeModel& of) { return Dealer::Side{of.prior().mean().layout(), of.parameter_keys()}; };
    dealer_.emplace(groups, side(setup.model()), side(model));
    of_group = with_vectors(approximation, [&](const Vector& vector) { return dealer_->copy_to_all(vector); });
    share = dealer_->own_share(chain_count_);
  }
  if (!states.empty()) {
    own_states.resize(share.count);
    for (std::size_t i = 0; i < share.count; ++i) own_states[i].tally = states[share.first + i].tally;
    for (const auto member : state_vectors) {
      std::vector<Vector> block = one_by_one(states, [&](const ChainState& state) { return state.*member; });
      if (dealer_) block = dealer_->deal(block);
      for (std::size_t i = 0; i < share.count; ++i) own_states[i].*member = std::move(block[i]);
    }
  }
  work_in_groups([&] {
    add_workers(model, task, of_group ? *of_group : approximation, std::min<int>(arrangement_.workers, share.count));
    for (std::size_t i = 0; i < share.count; ++i) {
      ChainWorker& worker = *workers_[i * workers_.size() / share.count];
      std::optional<ChainState> state;
      if (!own_states.empty()) {
        state = std::move(own_states[i]);
        for (const auto member : state_vectors) (*state).*member = copy_for(worker.model(), (*state).*member);
      }
      worker.add_chain(static_cast<int>(share.first + i), steps, std::move(state));
    }
  });
  side_by_side_ = static_cast<int>(ranks_.sum(leads() ? std::ssize(workers_) : 0));
}

void ChainCrew::add_workers(const PdeModel& first, const ChainTask& task, const Approximation& approximation,
                            int count) {
  for (int i = 0; i < count; ++i) {
    const CpuDeviceScope scope(i == 0 ? cpu_device() : make_cpu_device());
    const PdeModel model = i == 0 ? first : PdeModel(task.file.model, Communicator::self(), {}, Reporter::silent());
    workers_.push_back(std::make_unique<ChainWorker>(
        task, model, with_vectors(approximation, [&](const Vector& vector) { return copy_for(model, vector); })));
  }
}

void ChainCrew::work_in_groups(const std::function<void()>& work) const {
  if (dealer_) return dealer_->groups().work_apart(work);
  work();
}

std::vector<double> ChainCrew::advance(std::int64_t until) {
  std::vector<std::vector<double>> rows(workers_.size());
  work_in_groups([&] {
    if (rows.empty()) return;
    run_side_by_side(static_cast<int>(rows.size()), arrangement_.threads_each,
                     [&](int i) { rows[i] = workers_[i]->advance(until); });
  });
  const auto joined = [](const std::vector<std::vector<double>>& parts) {
    std::vector<double> whole;
    for (const std::vector<double>& part : parts) whole.insert(whole.end(), part.begin(), part.end());
    return whole;
  };
  if (!dealer_) return joined(rows);
  std::vector<std::vector<double>> outgoing(ranks_.size());
  if (leads()) outgoing.front() = joined(rows);
  return joined(ranks_.exchange(outgoing));
}

std::vector<ChainState> ChainCrew::states() const {
  std::vector<const ChainState*> own;
  for (const auto& worker : workers_) {
    for (const Sampler::Chain& chain : worker->chains()) own.push_back(&chain.state);
  }
  std::vector<ChainTally> tallies;
  if (leads()) tallies = one_by_one(own, [](const ChainState* state) { return state->tally; });
  tallies = ranks_.gather_all(tallies);
  std::vector<ChainState> all(chain_count_);
  for (std::size_t i = 0; i < all.size(); ++i) all[i].tally = tallies[i];
  for (const auto member : state_vectors) {
    std::vector<Vector> block =
        one_by_one(own, [&](const ChainState* state) { return copy_for(workers_.front()->model(), state->*member); });
    if (dealer_) block = dealer_->collect(block, all.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i].*member = std::move(block[i]);
  }
  return all;
}

SolveCounts ChainCrew::uncounted_solves() const {
  SolveCounts counts;
  for (std::size_t i = is_first_model_counted_ ? 1 : 0; i < workers_.size() && leads(); ++i) {
    counts.fine_solves += workers_[i]->model().fine_solves();
    counts.krylov_iterations += workers_[i]->model().krylov_iterations();
  }
  return {ranks_.sum(counts.fine_solves), ranks_.sum(counts.krylov_iterations)};
}

}  // namespace infem
