#include "model/time/storage.hpp"

#include <algorithm>
#include <cmath>

namespace infem {

Storage Storage::of(const ModelDescription& model, double unknowns) {
  if (!model.pde.time) return {};
  const TimeDescription& time = *model.pde.time;
  constexpr double linearizations = 2;  // an optimiser's point, and its trial
  const double bytes_each = linearizations * static_cast<double>(model.experiment_count()) * unknowns * sizeof(double);
  const double room = time.stored_states ? *time.stored_states : std::floor(time.memory_bytes / bytes_each);
  const double whole = time.steps + 1.0, trajectories = std::floor(room / whole);
  if (trajectories < 2) {
    const auto slots = [&](int vectors) {
      return static_cast<int>(std::min<double>(std::max(2.0, room / vectors), time.steps));
    };
    const int history = model.pde.history();
    return {slots(history), slots(2 * history), false, false, 1, std::max(room, 4.0 * history)};
  }
  // Factors, or a cycle with the coefficients, take about the room of so many states.
  constexpr double solver_vectors = 150, most_directions = 8;
  const bool keeps_adjoints = trajectories > 2, keeps_solvers = trajectories >= solver_vectors + 2 + most_directions;
  const double kept = keeps_adjoints ? 2 : 1, directions = std::min(trajectories - kept, most_directions);
  return {time.steps + 1,
          time.steps + 1,
          keeps_adjoints,
          keeps_solvers,
          static_cast<int>(directions),
          (kept + directions) * whole};
}

}  // namespace infem
