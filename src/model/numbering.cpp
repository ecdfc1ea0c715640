#include "model/numbering.hpp"

#include <algorithm>
#include <utility>

namespace infem {

Numbering::Numbering(std::shared_ptr<const Layout> layout, std::vector<std::int64_t> numbers, std::size_t hidden)
    : layout_(std::move(layout)), numbers_(std::move(numbers)), size_(layout_->map().global_size() - hidden) {}

void Numbering::gather(const Vector& vector, std::vector<double>& whole) const {
  const std::vector<double> owned = vector.to_host();
  whole.resize(whole.size() + size(), 0.0);
  const std::span<double> own = std::span(whole).last(size());
  for (std::size_t i = 0; i < owned.size(); ++i) {
    if (numbers_[i] < std::ssize(own)) own[numbers_[i]] = owned[i];
  }
  constexpr std::size_t piece = 1U << 24U;  // MPI counts in an int
  for (std::size_t first = 0; first < own.size(); first += piece) {
    ranks().sum_in_place(own.subspan(first, std::min(piece, own.size() - first)));
  }
}

std::vector<double> Numbering::gather(const Vector& vector) const {
  std::vector<double> whole;
  gather(vector, whole);
  return whole;
}

Vector Numbering::scatter(std::span<const double> whole) const {
  std::vector<double> owned(numbers_.size());
  std::ranges::transform(numbers_, owned.begin(),
                         [&](std::int64_t number) { return std::cmp_less(number, size()) ? whole[number] : 0.0; });
  return Vector::from_host(layout_, owned);
}

}  // namespace infem
