#include "study/chains/worker.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "device/own_cpu.hpp"
#include "infem/errors.hpp"

namespace infem {

ChainWorker::ChainWorker(const ChainTask& task, PdeModel model, Approximation approximation)
    : cpu_(cpu_device()), model_(std::move(model)), problem_(model_.inverse_problem(task.readings)) {
  for (Probe& probe : model_.parameter_probes(task.file.output.probes)) probes_.push_back(std::move(probe.functional));
  if (task.file.predict) quantities_.emplace(model_, task.file.predict->sets);
  if (task.options.keep_parameter) numbering_ = model_.parameter_numbering();
  std::optional<CoarseLevel> coarse;
  if (task.options.delayed_acceptance) {
    std::vector<CoarseLevel> levels = model_.next_coarser_level(task.readings);
    if (levels.empty()) {
      throw InputError(
          "mcmc.delayed_acceptance: no coarser level of this problem can be built on these ranks; make the mesh a "
          "refinement of one that has all its regions and enough cells, or leave the key out");
    }
    coarse = std::move(levels.front());
  }
  sampler_.emplace(*problem_, std::move(approximation), std::move(coarse), task.options,
                   [this](const Linearization& point) { return observe(point); });
  model_.expect_passing_points(true);
}

std::vector<double> ChainWorker::observe(const Linearization& point) const {
  std::vector<double> values;
  if (!probes_.empty()) values = inner_products(probes_, {&point.parameter(), 1});
  if (quantities_) {
    try {
      std::ranges::copy(quantities_->values_at(point), std::back_inserter(values));
    } catch (const SolveError&) {  // to reject the step for that would change the posterior
      values.resize(values.size() + quantities_->size(), NAN);
    }
  }
  if (numbering_) numbering_->gather(point.parameter(), values);
  return values;
}

void ChainWorker::add_chain(int number, std::int64_t steps, std::optional<ChainState> state) {
  const CpuDeviceScope scope(cpu_);
  chains_.push_back(state ? sampler_->resume(number, steps, std::move(*state)) : sampler_->start(number));
}

std::vector<double> ChainWorker::advance(std::int64_t until) {
  const CpuDeviceScope scope(cpu_);
  std::vector<double> rows;
  for (Sampler::Chain& chain : chains_) sampler_->advance(chain, until, rows);
  return rows;
}

}  // namespace infem
