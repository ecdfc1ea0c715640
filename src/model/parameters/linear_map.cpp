#include "model/parameters/linear_map.hpp"

#include <array>

namespace infem {

LinearMap::LinearMap(const HostMatrix& matrix, std::shared_ptr<const Layout> from, std::shared_ptr<const Layout> to)
    : from_(std::move(from)),
      to_(std::move(to)),
      matrix_(DeviceRows::make(from_->device(), matrix, DeviceRows::Rows::filled)),
      transpose_(
          DeviceRows::make(from_->device(), matrix.local_transpose(from_->map().stored()), DeviceRows::Rows::filled)) {}

Vector LinearMap::apply(const Vector& x) const {
  x.update_ghosts();
  Vector y(to_);
  matrix_->multiply(std::array{y.owned()}, std::array{x.with_ghosts()}, 0, {});
  return y;
}

Vector LinearMap::apply_transpose(const Vector& y) const {
  Vector x(from_);
  transpose_->multiply(std::array{x.with_ghosts()}, std::array{y.owned()}, 0, {});
  x.sum_ghosts();
  return x;
}

std::shared_ptr<const Layout> plain_layout(const Layout& like, std::size_t owned) {
  return std::make_shared<Layout>(like.device(),
                                  std::make_shared<IndexMap>(like.communicator(), static_cast<std::int32_t>(owned)));
}

}  // namespace infem
