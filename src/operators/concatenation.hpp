#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "operators/linear_map.hpp"

namespace infem {

/// Several vectors as one: each rank's owned entries hold one part after the other. A single part is the whole, with
/// its layout.
class Concatenation {
 public:
  /// Collective.
  explicit Concatenation(const std::vector<std::shared_ptr<const Layout>>& parts);
  /// Of the `layout()` of each.
  template <class Pointer>
  static Concatenation of(const std::vector<Pointer>& owners) {
    std::vector<std::shared_ptr<const Layout>> parts;
    parts.reserve(owners.size());
    for (const Pointer& owner : owners) parts.push_back(owner->layout());
    return Concatenation(parts);
  }

  [[nodiscard]] const std::shared_ptr<const Layout>& layout() const { return layout_; }
  [[nodiscard]] Vector part(const Vector& whole, std::size_t index) const;
  /// The vector with `make(i)` for each part i.
  [[nodiscard]] Vector join(const std::function<Vector(std::size_t)>& make) const;

 private:
  std::shared_ptr<const Layout> layout_;
  std::vector<LinearMap> parts_;  // none for a single part
};

}  // namespace infem
