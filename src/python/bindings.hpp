#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "infem/infem.hpp"

// The private module infem._core. What users see is the package in src/python/infem.
namespace infem::python {

namespace nb = nanobind;

using NumbersIn = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;

// conversions.cpp
[[nodiscard]] NumbersView view_of(const NumbersIn& numbers);
[[nodiscard]] Array array_of(const NumbersIn& numbers);
/// NumPy takes over the numbers.
[[nodiscard]] nb::object to_numpy(Array array);
[[nodiscard]] nb::object to_numpy(Numbers numbers);
/// Bytes that are not UTF-8, as in some paths, survive the way there and back.
[[nodiscard]] nb::object to_str(std::string_view text);
[[nodiscard]] std::string text_of(nb::handle text);
[[nodiscard]] nb::dict to_dict(const NewtonStep& step);
[[nodiscard]] nb::dict to_dict(const HardwareReport& report);

// calls.cpp. The library never owns a Python object, so no cycle hides in it and any thread may destroy what it holds.
// It knows a user's function by its number in the `Call` of _calls.py that is going on.
/// Runs `work` without the GIL, and so that Ctrl-C stops it.
void run_in_library(const std::function<void()>& work);
template <class Work>
auto in_library(const Work& work) {
  std::optional<std::invoke_result_t<Work>> result;
  run_in_library([&] { result.emplace(work()); });
  return std::move(result).value();
}
[[nodiscard]] Function traced_function(std::size_t number);
[[nodiscard]] NodeFunction node_function(std::size_t number);
[[nodiscard]] Callback newton_callback(std::size_t number);
[[nodiscard]] std::shared_ptr<Log> call_log();

// traced.cpp. Python holds a traced value as its shape and a flat list of entries, each a `Scalar` or a number.
[[nodiscard]] nb::tuple to_entries(const Traced& value);
[[nodiscard]] Traced traced_of(nb::handle shape_and_entries);

void bind_calls(nb::module_& module);
void bind_traced(nb::module_& module);
void bind_definition(nb::module_& module);
void bind_problem(nb::module_& module);
void bind_chains(nb::module_& module);
void bind_answers(nb::module_& module);

}  // namespace infem::python
