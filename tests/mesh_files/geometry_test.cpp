#include <fmt/format.h>

#include <numbers>

#include "base/random.hpp"
#include "mesh/files/element_type.hpp"
#include "mesh/files/point_algebra.hpp"
#include "support.hpp"

namespace infem::mesh_files {
namespace {

/// A file of one cell of a Gmsh type, whose nodes are the images of their reference points.
template <class Map>
std::string mapped_cell(int code, Map map) {
  const ElementType& type = *gmsh_type(code);
  std::vector<std::string> nodes;
  std::string element = fmt::format("{} 1", code);
  for (const int position : type.positions) {
    const auto [x, y, z] = map(reference_nodes(type.shape, type.order)[position]);
    nodes.push_back(fmt::format("{} {} {}", x, y, z));
    element += fmt::format(" {}", nodes.size());
  }
  return gmsh_text(nodes, {element});
}

constexpr std::array curved_types = {9, 10, 11, 12, 13, 16, 17, 18, 21, 29, 36, 90, 92};
const std::vector<std::string> square = {"0 0 0", "1 0 0", "1 1 0", "0 1 0"};

TEST_CASE("curved cells, serendipity ones too, reproduce a quadratic map and its Jacobian") {
  const auto map = [](const Point& r) {
    return Point{r[0] + 0.2 * r[1] * r[1], r[1] + 0.1 * r[0] * r[1], r[2] * (1 + 0.3 * r[2] + 0.2 * r[0])};
  };
  for (const int code : curved_types) {
    CAPTURE(code);
    const MeshData mesh = read_text(mapped_cell(code, map));
    const bool solid = mesh.dimension == 3;
    const Point r = {random_uniform(code, 0) / 3, random_uniform(code, 1) / 3, solid ? random_uniform(code, 2) / 3 : 0};
    const auto [position, jacobian] = map_point(mesh, 0, r);
    CHECK(length(difference(position, map(r))) < 1e-14);
    CHECK(length(difference(jacobian[0], {1, 0.1 * r[1], 0.2 * r[2]})) < 1e-13);
    CHECK(length(difference(jacobian[1], {0.4 * r[1], 1 + 0.1 * r[0], 0})) < 1e-13);
    CHECK(jacobian[2][2] == close_to(solid ? 1 + 0.6 * r[2] + 0.2 * r[0] : 1));
  }
}

TEST_CASE("mirrored cells of every type are renumbered, at any scale and in map coordinates") {
  constexpr std::array<double, shape_count> volumes = {0.5, 1, 1.0 / 6, 1, 0.5};
  std::vector<int> codes = {2, 3, 4, 5, 6};
  codes.insert(codes.end(), curved_types.begin(), curved_types.end());
  for (const int code : codes) {
    for (const auto& [size, origin] : {std::pair{1e-9, 0.0}, {1e5, 0.0}, {0.75, 6e6}}) {
      CAPTURE(code);
      CAPTURE(size);
      // A shear that bends the cell keeps its volume.
      const MeshData mesh = read_text(mapped_cell(code, [&](const Point& r) {
        return Point{origin - size * (r[0] + 0.1875 * r[1] * r[1]), origin + size * r[1], size * r[2]};
      }));
      CHECK(determinant(map_point(mesh, 0, {0.2, 0.2, 0.2}).jacobian) > 0);
      const double volume = describe(mesh).volume / std::pow(size, mesh.dimension);
      CHECK(volume == doctest::Approx(volumes[static_cast<int>(mesh.shapes[0])]).epsilon(1e-8));
      CHECK_SAYS(mesh.notes.at(0), "renumbered: 1");
    }
  }
}

TEST_CASE("a straight cell follows the curved edge of its neighbour") {
  const MeshData mesh = read_text(gmsh_text({"0 0 0", "1 0 0", "0 1 0", "0.5 0 0", "0.6 0.6 0", "0 0.5 0", "1 1 0"},
                                            {"2 1 2 7 3", "9 2 1 2 3 4 5 6"}));
  CHECK(mesh.order == 2);
  CHECK(mesh.nodes.size() == 9);
  CHECK(describe(mesh).volume == close_to(1));
  CHECK(describe(mesh).regions.at(1).measure == close_to(0.5 + 2.0 / 15));
}

TEST_CASE("flat, tangled and collapsed cells are refused with their number and place") {
  CHECK_SAYS(refusal(gmsh_text({"0 0 0", "1 0 0", "0 1 0", "2 0 0"}, {"2 1 1 2 3", "2 1 1 2 4"})),
             "triangle 2 near (1, 0) is flat");
  CHECK_SAYS(
      refusal(gmsh_text({"500000.1 6000000.1 0", "500000.2 6000000.4 0", "500000.3 6000000.7 0"}, {"2 1 1 2 3"})),
      "near (500000.2, 6000000.4) is flat");
  CHECK_SAYS(refusal(gmsh_text(square, {"4 1 1 2 3 4"})), "tetrahedron 1 near (0.5, 0.5, 0) is flat");
  CHECK_SAYS(refusal(gmsh_text(square, {"3 1 1 2 4 3"})), "is tangled");
  CHECK_SAYS(refusal(gmsh_text(square, {"3 1 1 2 3 3"})), "the same node at two corners");
  // These are positive at their centres.
  CHECK_SAYS(refusal(gmsh_text({"0 0 0", "1 0 0", "0.4 0.4 0", "0 1 0"}, {"3 1 1 2 3 4"})), "is tangled");
  CHECK_SAYS(refusal(gmsh_text({"0 0 0", "1 0 0", "0 1 0", "0.2 0 0", "0.5 0.5 0", "0 0.5 0"}, {"9 1 1 2 3 4 5 6"})),
             "is tangled");
  const auto dented = [](const Point& r) { return r == Point{1, 1, 1} ? Point{0.6, 0.6, 0.6} : r; };
  CHECK_SAYS(refusal(mapped_cell(5, dented)), "hexahedron 1 near (0.45, 0.45, 0.45) is tangled");
  CHECK_SAYS(refusal(gmsh_text({"0 0 0", "1 0 0", "nan 1 0"}, {"2 1 1 2 3"})), "must be finite");
}

TEST_CASE("thin cells and straight corners are kept") {
  CHECK(refusal(gmsh_text({"0 0 0", "1 0 0", "0.5 0.5 0", "0 1 0"}, {"3 1 1 2 3 4"})) == "accepted");
  CHECK(refusal(gmsh_text({"5e5 6e6 0", "5.01e5 6e6 0", "5e5 6.001e6 0", "5e5 6e6 1e-3"}, {"4 1 1 2 3 4"})) ==
        "accepted");
}

TEST_CASE("folds, non-manifold faces and stray group faces are refused") {
  const std::vector<std::string> nodes = {"0 0 0", "1 0 0", "0 1 0", "1 1 0", "0 -1 0"};
  CHECK_SAYS(refusal(gmsh_text(nodes, {"2 1 1 2 3", "2 1 2 1 4"})), "the mesh is folded");
  CHECK_SAYS(refusal(gmsh_text(nodes, {"2 1 1 2 3", "2 1 1 2 4", "2 1 1 2 5"})), "3 cells share one face");
  CHECK_SAYS(refusal(gmsh_text(square, {"3 1 1 2 3 4", "1 7 1 3"})), "element 2 near (0.5, 0.5) of group 7 is no face");
  CHECK_SAYS(refusal(gmsh_text(nodes, {"2 1 1 2 3", "1 7 1 5"})), "is no face");
  CHECK(refusal(gmsh_text(square, {"3 1 1 2 3 4", "1 0 1 3"})) == "accepted");
}

TEST_CASE("only a mesh of constant z is 2D") {
  const MeshData raised = read_text(gmsh_text({"0 0 50", "1 0 50", "0 1 50"}, {"2 1 1 2 3"}));
  CHECK(raised.nodes[2] == Point{0, 1, 0});
  CHECK_SAYS(raised.notes.at(0), "z = 50");
  CHECK_SAYS(refusal(gmsh_text({"5e5 6e6 0", "500001 6e6 0", "5e5 6000001 1e-4"}, {"2 1 1 2 3"})), "surface in space");
  CHECK_SAYS(refusal(gmsh_text({"0 0 0", "1 0 0", "0 0 1"}, {"2 1 1 2 3"})), "constant y");
  CHECK_SAYS(refusal(gmsh_text(square, {"1 1 1 2"})), "only lines");
}

TEST_CASE("cells and faces listed twice count once, and a river is interior") {
  const MeshData mesh =
      read_text(gmsh_text(square, {"2 1 1 2 3", "2 1 1 3 4", "2 2 3 1 2", "1 5 1 3", "1 5 3 1", "1 5 1 2", "15 9 1"}));
  CHECK(mesh.cell_numbers == std::vector<std::int64_t>{1, 2});
  CHECK(mesh.regions.at(0).cells == std::vector{0, 1});
  CHECK(mesh.regions.at(1).cells == std::vector{0});
  CHECK_SAYS(mesh.notes.at(0), "left out: group 9");
  const MeshSummary summary = describe(mesh);
  CHECK(summary.face_groups.at(0).count == 2);
  CHECK(summary.face_groups.at(0).interior == 1);
  CHECK(summary.face_groups.at(0).measure == close_to(1 + std::numbers::sqrt2));
  CHECK(summary.unmarked_boundary_faces == 3);
}

TEST_CASE("the summary finds parts, unmerged vertices and the worst cell") {
  const MeshSummary summary =
      describe(read_text(gmsh_text({"0 0 0", "1 0 0", "1 1 0", "0 1 0", "1 0 0", "11 0 0", "11.8 0.6 0", "1.8 0.6 0"},
                                   {"3 1 1 2 3 4", "3 1 5 6 7 8"})));
  CHECK(summary.components == 2);
  CHECK(summary.coincident_vertices == 1);
  CHECK(summary.aspect_ratio.worst == close_to(10));
  CHECK(summary.aspect_ratio.mean == close_to(5.5));
  CHECK(summary.scaled_jacobian.worst == close_to(0.6));
  CHECK(summary.scaled_jacobian.worst_cell == 2);
  CHECK(summary.scaled_jacobian.worst_place[0] == close_to(6.4));
  const auto quality = [](const std::vector<std::string>& nodes) {
    return describe(read_text(gmsh_text(nodes, {"4 1 1 2 3 4"}))).scaled_jacobian.worst;
  };
  CHECK(quality({"0 0 0", "1 1 0", "0 1 1", "1 0 1"}) == close_to(1));
  CHECK(quality({"0 0 0", "1 0 0", "0 1 0", "0 0 1"}) == close_to(std::numbers::sqrt2 / 2));
}

}  // namespace
}  // namespace infem::mesh_files
