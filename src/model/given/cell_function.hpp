#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "form/tape.hpp"
#include "mesh/entry_places.hpp"
#include "mesh/family.hpp"

// Expressions at single points of cells, on the host: for input and output, not for solves.
namespace infem {

std::string format_point(const Point& point, int dimension);

/// A point of a reference cell that keeps the shape functions there, for use in many cells.
class ReferencePoint {
 public:
  ReferencePoint(Shape shape, const Point& point) : shape_(shape), point_(point) {}
  static std::vector<ReferencePoint> list(Shape shape, std::span<const Point> points);

  [[nodiscard]] const Point& point() const { return point_; }
  [[nodiscard]] const std::vector<double>& values(int order) const;
  /// The nodes whose functions do not vanish there, and their values.
  [[nodiscard]] const std::vector<std::pair<int, double>>& terms(int order) const;
  [[nodiscard]] const std::vector<Point>& gradients(int order) const;
  /// The derivatives of the shape functions along a physical axis.
  [[nodiscard]] std::vector<double> slopes(const Mesh& mesh, std::int32_t cell, int order, int axis) const;
  [[nodiscard]] Point in(const Mesh& mesh, std::int32_t cell) const {
    return mesh.point(cell, values(mesh.geometry_order));
  }

 private:
  static constexpr int orders = highest_family_order + 1;

  Shape shape_;
  Point point_;
  mutable std::array<std::vector<double>, orders> values_;
  mutable std::array<std::vector<std::pair<int, double>>, orders> terms_;
  mutable std::array<std::vector<Point>, orders> gradients_;
};

struct HostField {
  std::shared_ptr<const Space> space;
  std::vector<double> values;  ///< with the ghosts
};
using HostFields = std::map<std::string, std::shared_ptr<const HostField>>;

class CellFunction {
 public:
  /// Throws InputError if the expressions hold anything but the coordinates and `fields`.
  CellFunction(std::span<const form::Expr> outputs, std::shared_ptr<const Mesh> mesh, const HostFields& fields,
               std::string origin);

  /// Valid until the next call.
  std::span<const double> operator()(std::int32_t cell, const ReferencePoint& point);
  /// The same, but throws InputError for a value that is not finite.
  std::span<const double> finite(std::int32_t cell, const ReferencePoint& point);
  /// [place][output] at some nodes of `space`, on all threads.
  [[nodiscard]] std::vector<double> at_nodes(const Space& space, std::span<const EntryPlace> places) const;

  /// Whether the fields that it reads have one value where cells meet.
  [[nodiscard]] bool is_continuous() const { return is_continuous_; }

 private:
  form::Tape tape_;
  std::shared_ptr<const Mesh> mesh_;
  std::vector<std::shared_ptr<const HostField>> fields_;  // of each input; null for a coordinate
  std::vector<double> slots_;
  std::string origin_;
  bool is_continuous_ = true, has_coordinates_ = false;
};

}  // namespace infem
