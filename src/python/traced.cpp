#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <map>

#include "python/bindings.hpp"

// Traced values as flat lists of scalars. NumPy does the broadcasting, in _traced.py.
namespace infem::python {
namespace {

using Unary = Traced (*)(const Traced&);
using Binary = Traced (*)(const Traced&, const Traced&);

// By the names of NumPy's ufuncs, where it has one.
// clang-format off
Unary unary_named(std::string_view name) {
  static const std::map<std::string_view, Unary> functions{
      {"negative", api::operator-}, {"logical_not", api::operator!}, {"absolute", api::abs}, {"sign", api::sign},
      {"floor", api::floor}, {"sqrt", api::sqrt}, {"erf", api::erf},
      {"exp", api::exp}, {"expm1", api::expm1}, {"log", api::log}, {"log1p", api::log1p},
      {"sin", api::sin}, {"cos", api::cos}, {"tan", api::tan},
      {"arcsin", api::asin}, {"arccos", api::acos}, {"arctan", api::atan},
      {"sinh", api::sinh}, {"cosh", api::cosh}, {"tanh", api::tanh},
      {"arcsinh", api::asinh}, {"arccosh", api::acosh}, {"arctanh", api::atanh},
      {"test", api::test}, {"grad", api::grad}, {"div", api::div}, {"curl", api::curl},
      {"jump", api::jump}, {"avg", api::avg}, {"dt", api::dt}};
  return functions.at(name);
}

Binary binary_named(std::string_view name) {
  static const std::map<std::string_view, Binary> functions{
      {"add", api::operator+}, {"subtract", api::operator-}, {"multiply", api::operator*}, {"divide", api::operator/},
      {"power", api::pow}, {"minimum", api::min}, {"maximum", api::max}, {"arctan2", api::atan2},
      {"less", api::operator<}, {"less_equal", api::operator<=},
      {"greater", api::operator>}, {"greater_equal", api::operator>=},
      {"logical_and", api::operator&&}, {"logical_or", api::operator||}};
  return functions.at(name);
}
// clang-format on

Traced scalar_of(nb::handle entry) {
  return nb::isinstance<Traced>(entry) ? nb::cast<const Traced&>(entry) : Traced(nb::cast<double>(entry));
}

/// Of `count` entries from `first` on.
Traced vector_of(const nb::list& entries, std::size_t first, std::size_t count) {
  std::vector<Traced> scalars;
  scalars.reserve(count);
  for (std::size_t i = first; i < first + count; ++i) scalars.push_back(scalar_of(entries[i]));
  return stack(scalars);
}

/// Constants become Python's numbers.
nb::object entry_of(Traced scalar) {
  const std::optional<double> number = scalar.number();
  return number ? nb::cast(*number) : nb::cast(std::move(scalar));
}

void append_entries(const Traced& value, nb::list& entries) {
  if (value.shape().empty()) return entries.append(entry_of(value));
  for (int i = 0; i < value.shape().front(); ++i) append_entries(value[i], entries);
}

nb::list each_entry(std::size_t count, const std::function<Traced(std::size_t)>& entry) {
  nb::list entries;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 4096 == 4095 && PyErr_CheckSignals() != 0) throw nb::python_error();
    entries.append(entry_of(entry(i)));
  }
  return entries;
}

}  // namespace

nb::tuple to_entries(const Traced& value) {
  nb::list entries;
  append_entries(value, entries);
  return nb::make_tuple(value.shape(), entries);
}

Traced traced_of(nb::handle shape_and_entries) {
  const auto shape = nb::cast<std::vector<std::size_t>>(shape_and_entries[0]);
  const auto entries = nb::cast<nb::list>(shape_and_entries[1]);
  if (shape.empty()) return scalar_of(entries[0]);
  if (shape.size() == 1) return vector_of(entries, 0, shape[0]);
  if (shape.size() > 2) throw InputError("expected a scalar, a vector or a matrix, but found more axes than two");
  std::vector<Traced> rows;
  for (std::size_t row = 0; row < shape[0]; ++row) rows.push_back(vector_of(entries, row * shape[1], shape[1]));
  return stack(rows);
}

void bind_traced(nb::module_& module) {
  const nb::class_<Traced> scalar(module, "Scalar");
  module.def("unary", [](std::string_view name, const nb::list& a) {
    const Unary function = unary_named(name);
    return each_entry(a.size(), [&](std::size_t i) { return function(scalar_of(a[i])); });
  });
  module.def("binary", [](std::string_view name, const nb::list& a, const nb::list& b) {
    const Binary function = binary_named(name);
    return each_entry(a.size(), [&](std::size_t i) { return function(scalar_of(a[i]), scalar_of(b[i])); });
  });
  module.def("where", [](const nb::list& condition, const nb::list& a, const nb::list& b) {
    return each_entry(a.size(),
                      [&](std::size_t i) { return where(scalar_of(condition[i]), scalar_of(a[i]), scalar_of(b[i])); });
  });
  module.def("sums", [](const nb::list& terms, std::size_t count) {
    return each_entry(count, [&](std::size_t i) {
      const std::size_t length = terms.size() / count;
      return length == 0 ? Traced(0) : sum(vector_of(terms, i * length, length));
    });
  });
  module.def("of_whole",
             [](std::string_view name, nb::handle a) { return to_entries(unary_named(name)(traced_of(a))); });
  module.def("identity", [] { return to_entries(identity()); });
  module.def("solve", [](const nb::callable& equation, nb::handle guess, const nb::list& bounds) {
    const Equation traced = [&](const Traced& unknown) { return traced_of(equation(to_entries(unknown))); };
    return to_entries(bounds.empty() ? solve(traced, traced_of(guess))
                                     : solve(traced, traced_of(guess), scalar_of(bounds[0]), scalar_of(bounds[1])));
  });
  nb::class_<Table>(module, "Table")
      .def("__init__",
           [](Table* self, const NumbersIn& x, const NumbersIn& y, std::string_view interpolation,
              std::string_view outside) { new (self) Table(view_of(x), view_of(y), interpolation, outside); })
      .def("at", [](const Table& table, const nb::list& x) {
        return each_entry(x.size(), [&](std::size_t i) { return table(scalar_of(x[i])); });
      });
}

}  // namespace infem::python
