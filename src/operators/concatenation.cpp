#include "operators/concatenation.hpp"

namespace infem {

Concatenation::Concatenation(const std::vector<std::shared_ptr<const Layout>>& parts) : layout_(parts.front()) {
  if (parts.size() == 1) return;
  std::size_t owned = 0;
  for (const auto& part : parts) owned += part->map().owned();
  layout_ = plain_layout(*layout_, owned);
  std::int32_t next = 0;
  for (const auto& part : parts) {
    HostMatrix rows;
    while (rows.row_count() < part->map().owned()) {
      rows.add(next++, 1);
      rows.end_row();
    }
    parts_.emplace_back(rows, layout_, part);
  }
}

Vector Concatenation::part(const Vector& whole, std::size_t index) const {
  return parts_.empty() ? whole : parts_[index].apply(whole);
}

Vector Concatenation::join(const std::function<Vector(std::size_t)>& make) const {
  if (parts_.empty()) return make(0);
  Vector whole = parts_.front().apply_transpose(make(0));
  for (std::size_t i = 1; i < parts_.size(); ++i) whole.add(1, parts_[i].apply_transpose(make(i)));
  return whole;
}

}  // namespace infem
