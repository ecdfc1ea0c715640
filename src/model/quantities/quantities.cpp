#include "model/quantities/quantities.hpp"

#include "model/misfit.hpp"

namespace infem {

Quantities::Quantities(const PdeModel& model, const std::vector<SensorSet>& sets)
    : size_(0), twin_(model.with_sensors(sets, TracedMisfit::weighted_sum())) {
  for (const SensorSet& set : sets) size_ += set.reading_count();
}

std::vector<double> Quantities::values_at(const Linearization& point) const { return twin_.predicted_from(point); }

std::shared_ptr<const InverseProblem> Quantities::derivatives_of(std::size_t quantity) const {
  Readings weights{std::vector<double>(size_, 0.0), std::vector<double>(size_, 1.0)};
  if (quantity < size_) weights.values[quantity] = 1;
  return twin_.inverse_problem(weights);
}

}  // namespace infem
