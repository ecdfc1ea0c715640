#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/vector.hpp"

namespace infem {

/// Between a vector that is spread over the ranks and all its entries in the order that users see, which does not
/// depend on the ranks.
class Numbering {
 public:
  /// `numbers` has the place of each owned entry. The last `hidden` places are not shown, and `scatter` puts zeros
  /// there.
  Numbering(std::shared_ptr<const Layout> layout, std::vector<std::int64_t> numbers, std::size_t hidden = 0);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] const Communicator& ranks() const { return layout_->communicator(); }
  /// Of this rank's owned entries.
  [[nodiscard]] std::span<const std::int64_t> places() const { return numbers_; }
  /// Appends the whole vector, on every rank. Collective.
  void gather(const Vector& vector, std::vector<double>& whole) const;
  [[nodiscard]] std::vector<double> gather(const Vector& vector) const;
  /// This rank's part of `whole`.
  [[nodiscard]] Vector scatter(std::span<const double> whole) const;

 private:
  std::shared_ptr<const Layout> layout_;
  std::vector<std::int64_t> numbers_;
  std::size_t size_;
};

}  // namespace infem
