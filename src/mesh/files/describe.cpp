#include "mesh/files/describe.hpp"

#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>

#include "mesh/files/cell_geometry.hpp"
#include "mesh/files/face_table.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

double aspect_ratio(const ReferenceCell& cell, std::span<const Point> nodes) {
  double shortest = infinity, longest = 0;
  for (const auto& [from, to] : cell.edges) {
    const Point edge = difference(nodes[to], nodes[from]);
    shortest = std::min(shortest, dot(edge, edge));
    longest = std::max(longest, dot(edge, edge));
  }
  return std::sqrt(longest / shortest);
}

/// The determinant of the unit tangents of the edges at a corner, over that of the regular shape.
double scaled_jacobian(Shape shape, const CellGeometry& geometry) {
  constexpr double sine_60 = std::numbers::sqrt3 / 2;
  constexpr std::array<double, shape_count> regular = {sine_60, 1, std::numbers::sqrt2 / 2, 1, sine_60};
  const ReferenceCell& cell = reference_cell(shape);
  const CellSamples& samples = geometry.samples();
  double least = 1;
  Jacobian jacobian{};
  for (int corner = 0; corner < std::ssize(cell.corners); ++corner) {
    if (corner == 0 || !samples.affine) jacobian = geometry.jacobian(samples.lattice[corner]);
    double lengths = regular[static_cast<int>(shape)];
    for (const auto& [from, to] : cell.edges) {
      if (from != corner && to != corner) continue;
      lengths *= length(tangent(jacobian, difference(to_point(cell.corners[to]), to_point(cell.corners[from]))));
    }
    least = std::min(least, lengths > 0 ? determinant(jacobian) / lengths : 0);
  }
  return least;
}

void describe_cells(const MeshData& mesh, CellGeometry& geometry, MeshSummary& summary) {
  const auto record = [&](QualitySummary& quality, int cell, double value, bool worse) {
    quality.mean += value / mesh.cell_count();
    if (cell > 0 && !worse) return;
    quality = {value, quality.mean, mesh.cell_numbers[cell], {}};
    const std::span<const int> vertices = mesh.vertices_of(cell);
    const double share = 1.0 / static_cast<double>(vertices.size());
    for (const int vertex : vertices) add_scaled(quality.worst_place, share, mesh.nodes[vertex]);
  };
  std::vector<double> volumes(mesh.cell_count());
  for (int cell = 0; cell < mesh.cell_count(); ++cell) {
    const Shape shape = mesh.shapes[cell];
    geometry.select(cell);
    ++summary.cells_by_shape[static_cast<int>(shape)];
    volumes[cell] = geometry.volume();
    summary.volume += volumes[cell];
    const double aspect = aspect_ratio(reference_cell(shape), geometry.nodes());
    const double scaled = scaled_jacobian(shape, geometry);
    record(summary.aspect_ratio, cell, aspect, aspect > summary.aspect_ratio.worst);
    record(summary.scaled_jacobian, cell, scaled, scaled < summary.scaled_jacobian.worst);
  }
  std::vector<bool> marked(mesh.cell_count());
  for (const Region& region : mesh.regions) {
    GroupSummary& group = summary.regions.emplace_back(GroupSummary{region.label, std::ssize(region.cells)});
    for (const int cell : region.cells) {
      group.measure += volumes[cell];
      marked[cell] = true;
    }
  }
  summary.unmarked_cells = std::count(marked.begin(), marked.end(), false);
}

void describe_faces(const MeshData& mesh, CellGeometry& geometry, MeshSummary& summary) {
  std::vector<unsigned char> marked_sides(mesh.cell_count());
  for (const auto& [label, faces] : mesh.face_groups) {
    GroupSummary& group = summary.face_groups.emplace_back(GroupSummary{label, std::ssize(faces)});
    for (const Face& face : faces) {
      geometry.select(face.cell);
      group.measure += geometry.face_measure(face.side);
      group.interior += face.interior ? 1 : 0;
      marked_sides[face.cell] |= 1U << face.side;
    }
  }
  std::vector<int> parent(mesh.cell_count());  // a forest with a tree for each component
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](int cell) {
    while (parent[cell] != cell) cell = parent[cell] = parent[parent[cell]];
    return cell;
  };
  summary.components = mesh.cell_count();
  FaceTable(mesh).for_each_face([&](std::span<const FaceTable::Side> sides) {
    if (sides.size() == 1) {
      ++summary.boundary_faces;
      if ((marked_sides[sides[0].cell()] >> sides[0].side() & 1) == 0) ++summary.unmarked_boundary_faces;
      return;
    }
    const int first = root(sides[0].cell()), second = root(sides[1].cell());
    if (first != second) --summary.components;
    parent[std::max(first, second)] = std::min(first, second);
  });
}

std::int64_t count_coincident_vertices(const MeshData& mesh) {
  std::vector<Point> vertices(mesh.nodes.begin(), mesh.nodes.begin() + mesh.vertex_count);
  std::ranges::sort(vertices);
  return std::ssize(std::ranges::unique(vertices));
}

std::vector<ArraySummary> describe_arrays(const std::vector<DataArray>& arrays) {
  constexpr double none = std::numeric_limits<double>::quiet_NaN();
  std::vector<ArraySummary> summaries;
  for (const DataArray& array : arrays) {
    ArraySummary& summary = summaries.emplace_back(ArraySummary{array.name, array.components, none, none});
    for (const double value : array.values) {
      summary.lowest = std::fmin(summary.lowest, value);
      summary.highest = std::fmax(summary.highest, value);
      summary.missing += std::isnan(value) ? 1 : 0;
    }
  }
  return summaries;
}

}  // namespace

MeshSummary describe(const MeshData& mesh) {
  MeshSummary summary;
  summary.dimension = mesh.dimension;
  summary.cells = mesh.cell_count();
  summary.vertices = mesh.vertex_count;
  summary.nodes = std::ssize(mesh.nodes);
  const std::array<Point, 2> box = bounding_box(mesh.nodes);
  summary.lower = box[0];
  summary.upper = box[1];
  CellGeometry geometry(mesh);
  describe_cells(mesh, geometry, summary);
  describe_faces(mesh, geometry, summary);
  summary.coincident_vertices = count_coincident_vertices(mesh);
  summary.point_data = describe_arrays(mesh.point_data);
  summary.cell_data = describe_arrays(mesh.cell_data);
  return summary;
}

}  // namespace infem::mesh_files
