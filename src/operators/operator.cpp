#include "operators/operator.hpp"

#include <algorithm>

namespace infem {

void Operator::apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const {
  for (std::size_t column = 0; column < xs.size(); ++column) apply(xs[column], ys[column]);
  sequel.run();
}

std::vector<Vector> uninitialized_block(std::size_t width, const std::shared_ptr<const Layout>& layout,
                                        Precision precision) {
  std::vector<Vector> block(width);
  for (Vector& column : block) column = Vector::uninitialized(layout, precision);
  return block;
}

std::vector<Reals> owned_entries(std::span<const Vector> block) {
  std::vector<Reals> entries(block.size());
  std::ranges::transform(block, entries.begin(), &Vector::owned);
  return entries;
}

std::vector<Reals> stored_entries(std::span<const Vector> block) {
  std::vector<Reals> entries(block.size());
  std::ranges::transform(block, entries.begin(), &Vector::with_ghosts);
  return entries;
}

std::vector<double> column_products(std::span<const Vector> xs, std::span<const Vector> ys) {
  std::vector<double> products(xs.size());
  if (products.empty()) return products;
  xs.front().device().paired_products(owned_entries(xs), owned_entries(ys), products);
  xs.front().layout()->communicator().sum_in_place(products);
  return products;
}

}  // namespace infem
