#include <nanobind/stl/optional.h>

#include "python/bindings.hpp"

namespace infem::python {

NumbersView view_of(const NumbersIn& numbers) { return {numbers.data(), numbers.size()}; }

Array array_of(const NumbersIn& numbers) {
  const NumbersView values = view_of(numbers);
  return {{numbers.shape_ptr(), numbers.shape_ptr() + numbers.ndim()}, {values.begin(), values.end()}};
}

nb::object to_numpy(Array array) {
  array.values.reserve(1);  // NumPy wants an address even for no numbers
  auto* const values = new Numbers(std::move(array.values));
  const nb::capsule owner(values, [](void* held) noexcept { delete static_cast<Numbers*>(held); });
  return nb::ndarray<nb::numpy, double>(values->data(), array.shape.size(), array.shape.data(), owner).cast();
}

nb::object to_numpy(Numbers numbers) {
  const std::size_t size = numbers.size();
  return to_numpy(Array{{size}, std::move(numbers)});
}

nb::object to_str(std::string_view text) {
  return nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "surrogateescape");
}

std::string text_of(nb::handle text) {
  const nb::bytes bytes(text.attr("encode")("utf-8", "surrogateescape"));
  return {bytes.c_str(), bytes.size()};
}

nb::dict to_dict(const NewtonStep& step) {
  nb::dict result;
  result["iteration"] = step.iteration;
  result["cost"] = step.cost;
  result["misfit"] = step.misfit;
  result["regularization"] = step.regularization;
  result["gradient_norm"] = step.gradient_norm;
  result["cg_iterations"] = step.cg_iterations;
  result["step_length"] = step.step_length;
  result["gauss_newton"] = step.gauss_newton;
  return result;
}

nb::dict to_dict(const HardwareReport& report) {
  nb::dict result;
  result["kernels"] = to_str(report.kernels);
  result["solves"] = to_str(report.solves);
  result["kernels_hardware"] = to_str(report.kernels_hardware);
  result["solves_hardware"] = to_str(report.solves_hardware);
  result["rank"] = report.rank;
  result["ranks"] = report.ranks;
  result["threads"] = report.threads;
  result["groups"] = report.groups;
  result["host_memory_bytes"] = report.host_memory_bytes;
  result["device_memory_bytes"] = report.device_memory_bytes;
  result["reserve_memory"] = report.reserve_memory;
  result["chunk_cells"] = report.chunk_cells;
  result["text"] = to_str(report.text);
  return result;
}

}  // namespace infem::python
