#pragma once

#include <functional>

#include "infem/problem.hpp"
#include "model/description.hpp"
#include "model/numbering.hpp"

// Between users' arrays and the library's points and vectors.
namespace infem::api {

Array to_array(const std::vector<Point>& points, std::size_t dimension);
/// Throws InputError unless these are finite [point][axis], or one point.
std::vector<Point> to_points(const Array& points, int dimension);

/// Throws InputError unless there are `size` finite numbers, or if `many` a multiple of that.
void require_finite_vector(NumbersView numbers, std::int64_t size, const char* name, bool many = false);
/// Throws InputError if the ranks differ by more than rounding. Collective.
void require_same_on_all_ranks(NumbersView numbers, const char* name, const Communicator& ranks);

/// `transform` of a few at a time of the vectors that `numbers` holds one after the other.
Numbers transform_vectors(const Numbering& numbering, NumbersView numbers,
                          const std::function<std::vector<Vector>(std::span<const Vector>)>& transform);

/// [draw][unknown], each with the key random_key(`key`, its number).
Array gather_draws(const Numbering& numbering, int count, std::uint64_t key,
                   const std::function<std::vector<Vector>(std::span<const std::uint64_t>)>& draw);

}  // namespace infem::api
