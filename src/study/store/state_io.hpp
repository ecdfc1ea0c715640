#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "inference/checkpoints.hpp"
#include "model/pde_model.hpp"
#include "study/store/stage_file.hpp"

// Between the state of an algorithm, which is spread over the ranks, and a file that only the first rank touches.
// Everything here is collective, and throws on every rank.
namespace infem {

/// Moves parameters to and from the order that users see, a slab at a time, so that no rank holds a whole one.
class StoredOrder {
 public:
  explicit StoredOrder(const PdeModel& model);

  [[nodiscard]] const Communicator& ranks() const { return layout_->communicator(); }
  [[nodiscard]] std::uint64_t size() const { return layout_->map().global_size(); }
  /// `take` and `give` are called on the first rank, with the place of a slab's first entry.
  void collect(const Vector& vector, const std::function<void(std::uint64_t, std::span<const double>)>& take) const;
  [[nodiscard]] Vector spread(const std::function<std::vector<double>(std::uint64_t, std::uint64_t count)>& give) const;

 private:
  /// This rank's entries in one slab.
  struct Share {
    std::vector<std::int32_t> entries, places;
  };
  [[nodiscard]] std::uint64_t slab_size(std::size_t slab) const;

  std::shared_ptr<const Layout> layout_;
  std::vector<Share> shares_;
};

void on_first_rank(const Communicator& ranks, const std::function<void()>& work);

/// The label, and the result, count only on the first rank.
StageFile write_state(const std::filesystem::path& path, const StageLabel& label, const StoredOrder& order,
                      const Checkpoints::Write& write);
/// Of a file that has been checked. It borrows `order`.
[[nodiscard]] std::unique_ptr<SavedState> open_state(const std::filesystem::path& path, const StoredOrder& order);

}  // namespace infem
