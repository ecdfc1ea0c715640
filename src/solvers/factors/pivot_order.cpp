#include "solvers/factors/pivot_order.hpp"

#include <Eigen/OrderingMethods>
#include <algorithm>
#include <cmath>

namespace infem {

std::vector<std::int32_t> minimum_degree_sequence(const Sparsity& sparsity) {
  if (sparsity.size() == 0) return {};
  Eigen::SparseMatrix<float> graph(sparsity.size(), sparsity.size());
  graph.reserve(std::ssize(sparsity.columns) + sparsity.size());
  std::vector<std::int32_t> line;
  for (std::int32_t row = 0; row < sparsity.size(); ++row) {
    line.assign(sparsity.columns.begin() + sparsity.offsets[row], sparsity.columns.begin() + sparsity.offsets[row + 1]);
    line.push_back(row);  // AMD would put last what has no diagonal
    std::ranges::sort(line);
    line.erase(std::ranges::unique(line).begin(), line.end());
    graph.startVec(row);
    for (const std::int32_t column : line) graph.insertBack(column, row) = 1;
  }
  graph.finalize();
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int> sequence;
  Eigen::AMDOrdering<int>()(graph, sequence);
  return {sequence.indices().begin(), sequence.indices().end()};
}

std::vector<std::int32_t> places_in(std::span<const std::int32_t> sequence) {
  std::vector<std::int32_t> places(sequence.size());
  for (std::int32_t place = 0; place < std::ssize(sequence); ++place) places[sequence[place]] = place;
  return places;
}

std::vector<std::int32_t> places_with_pivots(std::span<const std::int32_t> sequence, const Sparsity& sparsity,
                                             std::span<const double> values) {
  enum class State : std::uint8_t { ahead, waiting, placed, taken };
  std::vector<State> states(sequence.size(), State::ahead);
  const auto strong_neighbour = [&](std::int32_t unknown, const auto& suits) {
    for (std::int32_t k = sparsity.offsets[unknown]; k < sparsity.offsets[unknown + 1]; ++k) {
      if (std::abs(values[k]) > 0.05 && suits(sparsity.columns[k])) return sparsity.columns[k];
    }
    return -1;
  };
  std::vector<bool> has_pivot(sequence.size());
  std::vector<std::int32_t> order;
  for (const std::int32_t unknown : sequence) {
    const bool is_ready = strong_neighbour(unknown, [&](std::int32_t other) { return other == unknown; }) >= 0;
    const State wanted = is_ready ? State::waiting : State::placed;
    const std::int32_t partner = strong_neighbour(unknown, [&](std::int32_t other) { return states[other] == wanted; });
    has_pivot[unknown] = is_ready;
    states[unknown] = is_ready ? State::placed : State::waiting;
    if (is_ready) order.push_back(unknown);
    if (partner < 0) continue;
    order.push_back(is_ready ? partner : unknown);
    states[unknown] = states[partner] = State::taken;
  }
  // The multiplier of a mean must come before the last unknown of its field, which has no pivot without it.
  std::vector<std::int32_t> multipliers;
  const auto row_of = [&](std::int32_t unknown) {
    return sparsity.columns.first(sparsity.offsets[unknown + 1]).subspan(sparsity.offsets[unknown]);
  };
  for (const std::int32_t unknown : sequence) {
    if (states[unknown] != State::waiting) continue;
    const bool meets_pivot = std::ranges::any_of(row_of(unknown), [&](std::int32_t other) { return has_pivot[other]; });
    (meets_pivot ? order : multipliers).push_back(unknown);
  }
  for (const std::int32_t multiplier : multipliers) {
    std::vector<bool> is_neighbour(sequence.size());
    for (const std::int32_t other : row_of(multiplier)) is_neighbour[other] = true;
    const auto last =
        std::find_if(order.rbegin(), order.rend(), [&](std::int32_t other) { return is_neighbour[other]; });
    order.insert(last == order.rend() ? order.end() : last.base() - 1, multiplier);
  }
  return places_in(order);
}

}  // namespace infem
