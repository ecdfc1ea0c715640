#include "operators/sequel.hpp"

#include "operators/constraints.hpp"

namespace infem {
namespace {

void run_update(const EntryUpdate& update, const Vector& product, EntryRange range) {
  Device& device = product.device();
  const Reals part = range.of(product.owned());
  if (update.kind == EntryUpdate::Kind::residual) {
    device.combine(part, 1, range.of(update.load), -1);
  } else if (update.is_relaxation()) {
    device.relax(range.of(update.previous), update.kind == EntryUpdate::Kind::first_relaxation, range.of(update.x),
                 update.momentum, update.step, range.of(update.inverse_diagonal), range.of(update.load), part);
  }
}

}  // namespace

void Sequel::operator()(std::size_t column, EntryRange range) const {
  if (constraints != nullptr) constraints->set_zero(products[column].owned(), range);
  if (!updates.empty()) run_update(updates[column], products[column], range);
}

void Sequel::run() const {
  for (std::size_t column = 0; column < products.size(); ++column) {
    if (constraints != nullptr) constraints->set_zero(products[column]);
    run_update(update(column), products[column], {0, products[column].owned().size});
  }
}

}  // namespace infem
