#include "model/given/known_fields.hpp"

#include <fmt/format.h>

#include <cmath>
#include <functional>

#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/root_mesh.hpp"
#include "model/given/function_field.hpp"
#include "model/given/selection.hpp"

namespace infem {
namespace {

class KnownFieldMaker {
 public:
  KnownFieldMaker(const KnownField& field, const ModelMesh& level)
      : field_(field), level_(level), mesh_(level.mesh()) {}

  HostField operator()(const KnownField::MeshArray& array) const {
    const RootMesh& root = *level_.root();
    const std::vector<double>& values = (array.of_cells ? root.cell_data : root.point_data)[array.index].values;
    const auto value_of = [&](std::size_t item, int component) { return values[item * field_.components + component]; };
    const char* gap = "the mesh's array has no value";
    if (array.of_cells) {
      return at_nodes(0, gap, [&](std::int32_t cell, const ReferencePoint&, int component) {
        return value_of(level_.root_cell(cell), component);
      });
    }
    return at_nodes(1, gap, [&](std::int32_t cell, const ReferencePoint& node, int component) {
      const CellPoint place = level_.in_root({cell, node.point()});
      const Element& element = Element::of(root.cells[place.cell].shape, 1);
      const std::vector<double> weights = element.values(place.reference);
      double sum = 0;
      for (int i = 0; i < element.size(); ++i) {
        sum += weights[i] * value_of(root.cells[place.cell].corners[element.mfem_numbers()[i]], component);
      }
      return sum;
    });
  }

  HostField operator()(const KnownField::OnGrid& source) const {
    return at_nodes(source.order,
                    "the grid must cover the mesh, with its points on lines along the axes, but it has no value",
                    [&](std::int32_t cell, const ReferencePoint& node, int component) {
                      return (*source.components)[component].at(node.in(mesh_, cell)).value_or(NAN);
                    });
  }

  HostField operator()(const KnownField::FromFunction& source) const {
    return make_function_field(field_, source, level_);
  }

  HostField operator()(const KnownField::ByRegion& source) const {
    HostField field = cellwise(0);
    const std::vector<std::int32_t> regions = assign_cells(level_, source.partition);
    for (std::size_t cell = 0; cell < regions.size(); ++cell) field.values[cell] = source.values[regions[cell]];
    return field;
  }

  HostField operator()(const KnownField::Indicator& source) const {
    HostField field = cellwise(0);
    for (const std::int32_t cell : select_cells(level_, source.cells)) field.values[cell] = 1;
    return field;
  }

  HostField operator()(const KnownField::CellSize& /*source*/) const {
    HostField field = cellwise(0);
    for (std::int32_t cell = 0; cell < mesh_.cell_count(); ++cell) {
      double longest = 0;
      for (const std::int32_t from : mesh_.cell_nodes[cell]) {
        for (const std::int32_t to : mesh_.cell_nodes[cell]) {
          double squared = 0;
          for (int axis = 0; axis < 3; ++axis) squared += std::pow(mesh_.nodes[from][axis] - mesh_.nodes[to][axis], 2);
          longest = std::max(longest, squared);
        }
      }
      field.values[cell] = std::sqrt(longest);
    }
    return field;
  }

  /// A component for each face of the reference cell.
  HostField operator()(const KnownField::FaceSize& /*source*/) const {
    const auto space = make_space(level_.geometry()->mesh(), 0, 2 * mesh_.dimension);
    std::vector<double> sizes(space->map->stored(), 0.0);
    for (const CellBlock& block : mesh_.blocks) {
      for (int face = 0; const ReferenceFace& reference : reference_faces(block.shape)) {
        const Quadrature rule = make_quadrature(block.shape, mesh_.is_affine() ? 0 : 2 * mesh_.geometry_order, face);
        const auto points = ReferencePoint::list(block.shape, rule.points);
        for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
          double area = 0;
          for (std::size_t i = 0; i < points.size(); ++i)
            area += rule.weights[i] * area_ratio(cell, points[i], reference.normal);
          sizes[space->cell_dofs[cell][face]] = mesh_.dimension == 2 ? area : std::sqrt(area);
        }
        ++face;
      }
    }
    return {space, std::move(sizes)};
  }

  HostField operator()(const KnownField::Adjustable& source) const { return cellwise(source.value); }

 private:
  /// Of the physical face to the reference one, by Nanson's formula.
  [[nodiscard]] double area_ratio(std::int32_t cell, const ReferencePoint& point, const Point& normal) const {
    const auto rows = mesh_.jacobian(cell, point.gradients(mesh_.geometry_order));
    Point scaled{};
    for (int i = 0; i < 3; ++i)
      scaled[i] = mesh_files::dot(normal, mesh_files::cross(rows[(i + 1) % 3], rows[(i + 2) % 3]));
    return mesh_files::length(scaled);
  }

  [[nodiscard]] HostField cellwise(double value) const {
    return {make_space(level_.geometry()->mesh(), 0, 1), std::vector<double>(mesh_.cell_count(), value)};
  }

  HostField at_nodes(int order, const char* gap,
                     const std::function<double(std::int32_t, const ReferencePoint&, int)>& value_at) const {
    const auto space = make_space(level_.geometry()->mesh(), order, field_.components);
    std::vector<double> values(space->map->stored(), NAN);
    mesh_.communicator.agree_on_errors([&] {
      for (const CellBlock& block : mesh_.blocks) {
        const auto nodes = ReferencePoint::list(block.shape, Element::of(block.shape, order).nodes());
        for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
          const auto dofs = space->cell_dofs[cell];
          for (std::size_t entry = 0; entry < dofs.size(); ++entry) {
            double& value = values[dofs[entry]];
            const ReferencePoint& node = nodes[entry % nodes.size()];
            if (std::isnan(value)) value = value_at(cell, node, static_cast<int>(entry / nodes.size()));
            if (std::isfinite(value)) continue;
            throw InputError(
                fmt::format("{}: {} at {}", field_.origin, gap, format_point(node.in(mesh_, cell), mesh_.dimension)));
          }
        }
      }
    });
    space->map->update_ghosts(values);
    return {space, std::move(values)};
  }

  const KnownField& field_;
  const ModelMesh& level_;
  const Mesh& mesh_;
};

}  // namespace

HostField make_known_field(const KnownField& field, const ModelMesh& mesh) {
  return std::visit(KnownFieldMaker(field, mesh), field.source);
}

}  // namespace infem
