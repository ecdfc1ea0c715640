#include "operators/operator.hpp"

#include <algorithm>

namespace infem {

void Operator::apply_block(std::span<const Vector> xs, std::span<Vector> ys, const Sequel& sequel) const {
  for (std::size_t column = 0; column < xs.size(); ++column) apply(xs[column], ys[column]);
  run_sequel(sequel, ys);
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
  for (std::size_t column = 0; column < xs.size(); ++column) {
    const Reals x = xs[column].owned();
    const Reals y = ys[column].owned();
    xs[column].device().inner_products({&x, 1}, {&y, 1}, {&products[column], 1});
  }
  xs.front().layout()->communicator().sum_in_place(products);
  return products;
}

void run_sequel(const Sequel& sequel, std::span<const Vector> block) {
  if (!sequel) return;
  for (std::size_t column = 0; column < block.size(); ++column) sequel(column, {0, block[column].owned().size});
}

}  // namespace infem
