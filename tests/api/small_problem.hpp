#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>

#include "base/random.hpp"
#include "infem/infem.hpp"

namespace infem::api {

inline Traced heat_flow(const Names& at) {
  const Traced u = at["u"];
  return exp(at["m"]) * inner(grad(u), grad(test(u))) - (2 + at["x"]) * test(u);
}

/// Small enough for dense algebra: 30 unknowns, and 7 readings.
inline Definition small_definition() {
  return {.mesh = Mesh{.box = Box{.cells = {5, 4}}},
          .state = Named{{"u", Space{.order = 2}}},
          .parameter = Named{{"m", Space{}}},
          .pde = Pde{.residual = heat_flow, .dirichlet = Dirichlet{.on = {"left", "right"}, .value = 0}},
          .prior = Prior{.mean = "0.1*y", .gamma = 0.5, .delta = 3, .robin = true},
          .data = Data{.synthetic = Synthetic{.truth = "sin(3*x)*y", .points = 7, .relative_noise = 0.02}}};
}

inline Numbers random_numbers(std::int64_t count, std::uint64_t key, double size = 1) {
  Numbers numbers(count);
  for (std::int64_t i = 0; i < count; ++i) numbers[i] = size * random_normal(key, i);
  return numbers;
}

inline double product(NumbersView a, NumbersView b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// a + h b
inline Numbers moved(Numbers a, double h, NumbersView b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += h * b[i];
  return a;
}

inline double relative_distance(const Numbers& a, NumbersView b) {
  REQUIRE(a.size() == b.size());
  const Numbers difference = moved(a, -1, b);
  return std::sqrt(product(difference, difference) / product(b, b));
}

inline NumbersView row_of(const Array& array, std::size_t row) {
  return NumbersView(array.values).subspan(row * array.shape[1], array.shape[1]);
}

/// The message of the InputError that `work` throws.
template <class Work>
std::string refusal(const Work& work) {
  try {
    static_cast<void>(work());
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

#define CHECK_REFUSED(expression, words)                          \
  do {                                                            \
    const std::string said = refusal([&] { return expression; }); \
    CHECK_MESSAGE(said.find(words) != std::string::npos, said);   \
  } while (false)

struct KeptLog : Log {
  void message(std::string_view lines) override { messages += lines; }
  void warning(std::string_view text) override { warnings += text; }
  std::string messages, warnings;
};

}  // namespace infem::api
