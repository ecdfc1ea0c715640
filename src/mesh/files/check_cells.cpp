#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "mesh/files/assemble.hpp"
#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

/// A corner of 180 degrees, as where a curved cell follows a smooth boundary, has a determinant of about zero. So on
/// the lattice it may fall below zero by this fraction of its mean; at Gauss points it must be positive.
constexpr double corner_allowance = 0.01;

enum class Verdict { positive, mirrored, flat, tangled, collapsed };

/// The volume that the rounding of the cell's coordinates could account for.
double rounding_volume(const CellGeometry& geometry, int dimension) {
  double magnitude = 0, largest_face = 0;
  for (const Point& node : geometry.nodes()) magnitude = std::max(magnitude, dot(node, node));
  const Jacobian jacobian = geometry.jacobian(geometry.samples().quadrature[0]);
  for (int axis = 0; axis < dimension; ++axis) {
    const Point &first = jacobian[(axis + 1) % 3], &second = jacobian[(axis + 2) % 3];
    largest_face = std::max(largest_face, dot(first, first) * dot(second, second));
  }
  return 8 * std::numeric_limits<double>::epsilon() * std::sqrt(magnitude) * std::sqrt(largest_face);
}

Verdict judge(const CellGeometry& geometry, std::span<const int> vertices, int dimension) {
  for (auto vertex = vertices.begin(); vertex != vertices.end(); ++vertex) {
    if (std::find(vertices.begin(), vertex, *vertex) != vertex) return Verdict::collapsed;
  }
  const CellSamples& samples = geometry.samples();
  double lowest = std::numeric_limits<double>::infinity(), highest = -lowest, volume = 0, weights = 0;
  const auto look_at = [&](const Sample& sample) {
    const double value = determinant(geometry.jacobian(sample));
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    volume += sample.weight * value;
    weights += sample.weight;
  };
  std::ranges::for_each(samples.quadrature, look_at);
  const auto worst = [&] { return volume > 0 ? lowest : -highest; };
  const double noise = rounding_volume(geometry, dimension), worst_inside = worst();
  if (!samples.affine) std::ranges::for_each(samples.lattice, look_at);
  if (std::max(highest, -lowest) <= noise) return Verdict::flat;
  if (worst_inside <= noise || worst() < -corner_allowance * std::abs(volume) / weights) return Verdict::tangled;
  return volume > 0 ? Verdict::positive : Verdict::mirrored;
}

/// The pairs of nodes that trade places when the reference axes x and y do, which maps every shape onto itself.
std::vector<std::pair<int, int>> mirror_pairs(Shape shape, int order) {
  std::vector<std::pair<int, int>> pairs;
  for (const auto& [x, y, z] : lattice_nodes(shape, order)) {
    if (x < y) pairs.emplace_back(lattice_position(shape, order, {x, y, z}), lattice_position(shape, order, {y, x, z}));
  }
  return pairs;
}

std::string_view explain(Verdict verdict) {
  if (verdict == Verdict::collapsed) return "has the same node at two corners; save it as a cell of its true shape";
  if (verdict == Verdict::flat) return "is flat, to within the rounding of its coordinates; mesh that part again";
  return "is tangled: its Jacobian changes sign; mesh that part again, more finely or with the mesher's optimiser";
}

}  // namespace

void orient_cells(const SourceFile& file, MeshData& mesh) {
  std::array<std::vector<std::pair<int, int>>, shape_count> pairs;
  for (int shape = 0; shape < shape_count; ++shape) pairs[shape] = mirror_pairs(static_cast<Shape>(shape), mesh.order);
  CellGeometry geometry(mesh);
  int mirrored = 0, invalid = 0;
  std::string first_fault;
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    geometry.select(cell);
    const Verdict verdict = judge(geometry, mesh.vertices_of(cell), mesh.dimension);
    if (verdict == Verdict::mirrored) {
      int* const nodes = &mesh.cell_nodes[mesh.cell_offsets[cell]];
      for (const auto& [a, b] : pairs[static_cast<int>(mesh.shapes[cell])]) std::swap(nodes[a], nodes[b]);
      ++mirrored;
    } else if (verdict != Verdict::positive && invalid++ == 0) {
      first_fault = fmt::format("{} {}", name_cell(mesh, cell), explain(verdict));
    }
  }
  if (invalid > 0) file.fail(fmt::format("{} (invalid cells: {} of {})", first_fault, invalid, mesh.cell_count()));
  if (mirrored > 0) mesh.notes.push_back(fmt::format("clockwise or mirrored cells are renumbered: {}", mirrored));
}

void check_faces(const SourceFile& file, const MeshData& mesh, const FaceTable& faces) {
  faces.for_each_face([&](std::span<const FaceTable::Side> sides) {
    if (sides.size() == 1 || (sides.size() == 2 && sides[0].ascending() != sides[1].ascending())) return;
    const std::string first = name_cell(mesh, sides[0].cell()), second = name_cell(mesh, sides[1].cell());
    if (sides.size() == 2) {
      file.fail(fmt::format("{} and {} lie on the same side of their common face, so the mesh is folded; mesh it again",
                            first, second));
    }
    file.fail(fmt::format("{} cells share one face (non-manifold), among them {}, {} and {}; remove overlapping parts",
                          sides.size(), first, second, name_cell(mesh, sides[2].cell())));
  });
}

}  // namespace infem::mesh_files
