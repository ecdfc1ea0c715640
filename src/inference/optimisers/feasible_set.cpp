#include "inference/optimisers/feasible_set.hpp"

#include <algorithm>
#include <limits>

namespace infem {

FeasibleSet FeasibleSet::steps_from(const Vector& origin) const {
  const std::vector<double> values = origin.to_host();
  Bounds shifted = bounds_;
  for (std::size_t i = 0; i < values.size(); ++i) {
    shifted.lower[i] -= values[i];
    shifted.upper[i] -= values[i];
  }
  return FeasibleSet(std::move(shifted));
}

Vector FeasibleSet::nearest(const Vector& x) const { return on_bounds(x, touched_by(x)); }

Vector FeasibleSet::moved(const Vector& origin, const Vector& step) const {
  Vector sum = origin;
  sum.add(1, step);
  return nearest(on_bounds(sum, steps_from(origin).touched_by(step)));
}

Vector FeasibleSet::on_bounds(const Vector& x, const Holds& holds) const {
  std::vector<double> values = x.to_host();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (holds[i] != Hold::none) values[i] = holds[i] == Hold::lower ? bounds_.lower[i] : bounds_.upper[i];
  }
  return Vector::from_host(x.layout(), values);
}

Holds FeasibleSet::touched_by(const Vector& x) const {
  const std::vector<double> values = x.to_host();
  Holds holds(values.size(), Hold::none);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] <= bounds_.lower[i]) holds[i] = Hold::lower;
    if (values[i] >= bounds_.upper[i]) holds[i] = Hold::upper;
  }
  return holds;
}

Holds FeasibleSet::pressed(Holds holds, const Vector& gradient) const {
  const std::vector<double> slopes = gradient.to_host();
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const bool has_room = bounds_.lower[i] < bounds_.upper[i];
    if (has_room && static_cast<double>(holds[i]) * slopes[i] > 0) holds[i] = Hold::none;
  }
  return holds;
}

double FeasibleSet::first_contact(const Vector& x, const Vector& direction) const {
  const std::vector<double> values = x.to_host(), rates = direction.to_host();
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (rates[i] == 0) continue;
    const double multiple = ((rates[i] < 0 ? bounds_.lower[i] : bounds_.upper[i]) - values[i]) / rates[i];
    if (multiple > 0) least = std::min(least, multiple);
  }
  return least;
}

Vector free_mask(const Holds& holds, const std::shared_ptr<const Layout>& layout) {
  return Vector::from_host(layout, one_by_one(holds, [](Hold hold) { return hold == Hold::none ? 1.0 : 0.0; }));
}

bool differ(const Vector& a, Vector b) {
  b.add(-1, a);
  return largest_magnitude(b) > 0;
}

std::int64_t held_count(const Holds& holds, const Communicator& communicator) {
  return communicator.sum(std::int64_t{std::ssize(holds) - std::ranges::count(holds, Hold::none)});
}

}  // namespace infem
