#pragma once

#include <memory>

#include "operators/sparse_matrix.hpp"

// A small level of multigrid costs its messages and nothing else. Held whole on every rank, it and all the levels below
// cost one collective call.
namespace infem {

/// Whether repeating a level's work on every rank is cheaper than its exchanges. False on one rank. Collective.
bool is_worth_gathering(const HostMatrix& matrix);

/// The rows of all ranks, as a matrix of this rank alone. Collective.
HostMatrix gathered(const HostMatrix& matrix);

/// Applies to vectors that are spread over ranks an operator that each of them holds whole.
class GatheredOperator final : public BlockOperator {
 public:
  /// Collective.
  GatheredOperator(std::shared_ptr<const Operator> whole, std::shared_ptr<const Layout> whole_layout,
                   const IndexMap& spread);

  void apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const override;

 private:
  std::shared_ptr<const Operator> whole_;
  std::shared_ptr<const Layout> whole_layout_;
  std::vector<int> counts_, offsets_;  // [rank]
  Buffer owned_entries_;
};

}  // namespace infem
