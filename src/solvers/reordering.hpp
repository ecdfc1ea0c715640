#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "device/vector.hpp"

namespace infem {

/// Copies the entries of a vector to other places, on any ranks.
class Reordering {
 public:
  /// `sources` has, for each owned entry of `target`, the global number of the entry of `source` that it takes.
  /// Collective.
  Reordering(const Layout& source, std::shared_ptr<const Layout> target, const std::vector<std::int64_t>& sources);

  /// Collective.
  [[nodiscard]] Vector apply(const Vector& x) const;

 private:
  std::shared_ptr<const Layout> target_, with_ghosts_;
  Buffer places_;
};

}  // namespace infem
