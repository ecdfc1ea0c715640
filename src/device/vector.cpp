#include "device/vector.hpp"

#include <cassert>
#include <cmath>
#include <utility>

namespace infem {
namespace {

std::vector<Reals> parts_of(std::span<const Vector> vectors, Reals (Vector::*part)() const = &Vector::owned) {
  std::vector<Reals> parts;
  parts.reserve(vectors.size());
  for (const Vector& vector : vectors) parts.push_back((vector.*part)());
  return parts;
}

bool is_on_one_rank(std::span<const Vector> block) {
  return block.empty() || block.front().layout()->communicator().size() == 1;
}

[[maybe_unused]] bool compatible(const Vector& x, const Vector& y) {
  return &x.device() == &y.device() && x.owned().size == y.owned().size;
}

}  // namespace

Vector::Vector(std::shared_ptr<const Layout> layout, Precision precision)
    : Vector(uninitialized(std::move(layout), precision)) {
  fill(0);
}

Vector Vector::uninitialized(std::shared_ptr<const Layout> layout, Precision precision) {
  Vector vector;
  vector.buffer_ = Buffer(layout->device(), layout->map().stored() * size_of(precision));
  vector.layout_ = std::move(layout);
  vector.precision_ = precision;
  return vector;
}

Vector Vector::from_host(std::shared_ptr<const Layout> layout, std::span<const double> owned_values) {
  Vector vector = uninitialized(std::move(layout));
  assert(owned_values.size() == vector.owned().size);
  if (!owned_values.empty()) {
    vector.device().upload(owned_values.data(), vector.buffer_.handle(), 0, owned_values.size_bytes());
  }
  return vector;
}

Vector::Vector(const Vector& other) {
  if (!other.layout_) return;
  *this = uninitialized(other.layout_, other.precision_);
  assign(1, other);
}

Vector& Vector::operator=(const Vector& other) {
  if (this != &other) *this = Vector(other);
  return *this;
}

std::vector<double> Vector::to_host() const { return download(device(), owned()); }

std::vector<double> Vector::to_host_with_ghosts() const {
  update_ghosts();
  return download(device(), with_ghosts());
}

void Vector::fill(double value) { device().fill(with_ghosts(), value); }

void Vector::assign(double a, const Vector& x) {
  if (&x.device() != &device()) {
    assign(a, from_host(layout_, x.to_host()));
    return;
  }
  assert(compatible(*this, x));
  device().assign(owned(), a, x.owned());
}

void Vector::combine(double a, const Vector& x, double b) {
  assert(compatible(*this, x));
  device().combine(owned(), a, x.owned(), b);
}

void Vector::multiply_entries(double a, const Vector& u, const Vector& v, double b) {
  assert(compatible(*this, u) && compatible(*this, v));
  device().multiply_entries(owned(), a, u.owned(), v.owned(), b);
}

void Vector::update_ghosts() const { infem::update_ghosts({this, 1}); }

void Vector::sum_ghosts() { infem::sum_ghosts({this, 1}); }

void update_ghosts(std::span<const Vector> block) {
  if (is_on_one_rank(block)) return;
  const Layout& layout = *block.front().layout();
  layout.begin_update(parts_of(block));
  for (std::size_t i = 0; i < block.size(); ++i) layout.end_update(i, block[i].with_ghosts(), block[i].owned().size);
}

void sum_ghosts(std::span<Vector> block) {
  if (is_on_one_rank(block)) return;
  const Layout& layout = *block.front().layout();
  layout.begin_sum(parts_of(block, &Vector::with_ghosts));
  for (std::size_t i = 0; i < block.size(); ++i) layout.end_sum(i, block[i].owned());
}

double dot(const Vector& x, const Vector& y) { return inner_products({&x, 1}, {&y, 1}).front(); }

double norm(const Vector& x) { return std::sqrt(dot(x, x)); }

double largest_magnitude(const Vector& x) {
  return x.layout()->communicator().max(x.device().largest_magnitude(x.owned()));
}

std::vector<double> inner_products(std::span<const Vector> xs, std::span<const Vector> ys) {
  std::vector<double> products(xs.size() * ys.size());
  if (products.empty()) return products;
  assert(compatible(xs.front(), ys.front()));
  xs.front().device().inner_products(parts_of(xs), parts_of(ys), products);
  xs.front().layout()->communicator().sum_in_place(products);
  return products;
}

void add_combinations(std::span<Vector> ys, std::span<const Vector> xs, std::span<const double> weights) {
  assert(weights.size() == xs.size() * ys.size());
  if (weights.empty()) return;
  assert(compatible(xs.front(), ys.front()));
  xs.front().device().add_combinations(parts_of(ys), parts_of(xs), weights);
}

}  // namespace infem
