#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/given/selection.hpp"

namespace infem {

/// Turns data that cover a part of the mesh into points. Every rank holds all the sensors, so each has the whole mesh
/// for this, on its CPU, and nothing here communicates. The methods throw InputError.
class Coverage {
 public:
  /// A finer mesh is replaced by one of its coarser levels.
  static constexpr double most_cells = 0x1p21;

  Coverage(const MeshSource& mesh, const std::vector<KnownField>& known, const std::string& origin);
  [[nodiscard]] bool is_coarser() const { return is_coarser_; }

  /// Each point itself if it is in one of the `cells`, and else nothing.
  [[nodiscard]] std::vector<std::optional<Point>> within(const Selection& cells, std::span<const Point> points) const;
  /// For each crossing of two ascending lists, with y fastest, the highest point of the `faces` that has this x and y.
  [[nodiscard]] std::vector<std::optional<Point>> seen_from_above(const Selection& faces, std::span<const double> xs,
                                                                  std::span<const double> ys) const;

  struct Rule {
    std::vector<Point> points;
    std::vector<double> weights;
    std::vector<double> values;  ///< [point][component]
  };
  /// The quadrature of cells or of faces, with any `value` at its points. Empty if it has more than `most_points`.
  [[nodiscard]] std::optional<Rule> quadrature(const Selection& part, bool of_faces, int degree,
                                               const std::optional<FieldValue>& value, std::size_t most_points) const;

 private:
  ModelMesh mesh_;
  bool is_coarser_;
};

}  // namespace infem
