#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "form/expression.hpp"
#include "operators/geometry.hpp"

namespace infem {

/// Every rank lists the same integrals, even where its part of the domain is empty.
struct Integral {
  form::Expr density;
  Domain domain;
  int degree;  ///< to which the quadrature is exact
};

/// The mesh, and the space of every field that densities may name. All are on one device.
struct FormSpaces {
  std::shared_ptr<const Geometry> geometry;
  std::map<std::string, std::shared_ptr<const FieldSpace>> fields;
  /// If positive, linear forms integrate on the nodes of this order, whatever an integral's degree.
  int lobatto_order = 0;

  /// Also of the geometry and of its known fields.
  [[nodiscard]] const std::shared_ptr<const FieldSpace>& space_of(const std::string& name) const;
};

/// The vector of each field that a form reads. Further entries do no harm.
using FieldValues = std::map<std::string, const Vector*>;

/// From `values`, or else the geometry's own.
const Vector& vector_of(const std::string& name, const FieldValues& values, const Geometry& geometry);

/// The symbols of a field's slots, in the order of `slot_of`.
std::vector<form::Symbol> slot_symbols(const std::string& name, const Space& space);

/// The fields whose ghosts a form needs, the same on every rank.
class GhostedFields {
 public:
  GhostedFields(const std::vector<Integral>& integrals, const std::vector<std::string>& except);
  /// Collective.
  void update(std::span<const FieldValues> columns) const;

 private:
  std::vector<std::string> names_;
};

/// Expressions on the reference cell, compiled for one set of cells and bound to their fields.
class PointFunction {
 public:
  /// With a `test` space, output i is integrated against `test_slots[i]`; without, the outputs are stored.
  PointFunction(const std::vector<form::Expr>& outputs, const FormSpaces& spaces,
                const std::shared_ptr<const CellSet>& cells, const Quadrature& rule, const FieldSpace* test = nullptr,
                std::vector<int> test_slots = {});
  void run(std::span<const FieldValues> columns, std::uint64_t key, std::span<const Reals> outputs) const;
  void run(const FieldValues& values, std::uint64_t key, Reals output) const { run({&values, 1}, key, {&output, 1}); }

 private:
  std::shared_ptr<const Geometry> geometry_;
  std::vector<std::string> field_names_;
  std::unique_ptr<FormKernel> kernel_;
};

}  // namespace infem
