#include "operators/linear_map.hpp"

#include <ranges>
#include <utility>

#include "operators/transfer.hpp"

namespace infem {

LinearMap::LinearMap(const HostMatrix& matrix, const std::shared_ptr<const Layout>& from,
                     std::shared_ptr<const Layout> to) {
  const auto filled_rows = [&](const HostMatrix& rows) {
    return DeviceRows::make(from->device(), rows, DeviceRows::Rows::filled);
  };
  factors_.push_back({make_transfer(filled_rows(matrix), filled_rows(matrix.local_transpose(from->map().stored()))),
                      from, std::move(to)});
}

Vector LinearMap::apply(const Vector& x) const {
  Vector result;
  for (const Factor& factor : factors_) {
    Vector next(factor.to);
    factor.transfer->add_interpolation(result.layout() ? result : x, next);
    result = std::move(next);
  }
  return result;
}

Vector LinearMap::apply_transpose(const Vector& y) const {
  Vector result;
  for (const Factor& factor : std::views::reverse(factors_)) {
    Vector next(factor.from);
    factor.transfer->apply_transpose(result.layout() ? result : y, next);
    result = std::move(next);
  }
  return result;
}

std::shared_ptr<const Layout> plain_layout(const Layout& like, std::size_t owned) {
  return std::make_shared<Layout>(like.device(),
                                  std::make_shared<IndexMap>(like.communicator(), static_cast<std::int32_t>(owned)));
}

}  // namespace infem
