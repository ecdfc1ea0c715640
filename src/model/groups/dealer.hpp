#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/rank_groups.hpp"
#include "device/vector.hpp"

namespace infem {

/// Deals the members of a block of vectors, which are spread over all ranks, to groups of ranks, and collects their
/// results. Each group takes consecutive members. Values pass through the host. Every method that moves them is
/// collective over all ranks.
class Dealer {
 public:
  /// A layout, and for each owned entry a key that names it in both layouts.
  struct Side {
    std::shared_ptr<const Layout> layout;
    std::vector<std::uint64_t> keys;
  };
  struct Share {
    std::size_t first, count;
  };

  Dealer(RankGroups groups, const Side& spread, const Side& in_group);

  [[nodiscard]] const RankGroups& groups() const { return groups_; }
  /// The members that this rank's group takes of a block of `size`.
  [[nodiscard]] Share own_share(std::size_t size) const { return share(groups_.own_group(), size); }

  /// This group's share of `block`.
  [[nodiscard]] std::vector<Vector> deal(std::span<const Vector> block) const;
  /// The block of `size` whose shares the groups hold.
  [[nodiscard]] std::vector<Vector> collect(std::span<const Vector> share, std::size_t size) const;
  /// Every group's copy of one vector.
  [[nodiscard]] Vector copy_to_all(const Vector& vector) const;

 private:
  using Places = std::vector<std::vector<std::int32_t>>;  // [rank]: local entries, in the order of the messages
  using Shares = std::function<Share(int rank)>;

  [[nodiscard]] Share share(int group, std::size_t size) const;
  /// Sends each rank its members of `vectors`; those from a rank are its members of the `count` results.
  [[nodiscard]] std::vector<Vector> move(std::span<const Vector> vectors, const Places& sent, const Shares& to,
                                         const std::shared_ptr<const Layout>& layout, std::size_t count,
                                         const Places& received, const Shares& from) const;

  RankGroups groups_;
  std::shared_ptr<const Layout> spread_layout_, group_layout_;
  Places spread_places_, group_places_;
};

}  // namespace infem
