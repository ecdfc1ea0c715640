#include <cmath>

#include "support.hpp"

namespace infem::mesh_files {
namespace {

struct Side {
  int number;
  std::string name;
  int faces;
};

void check_sides(const MeshSummary& summary, const std::vector<Side>& sides, double hole_wall, bool named = true) {
  REQUIRE(summary.face_groups.size() == sides.size());
  for (std::size_t index = 0; index < sides.size(); ++index) {
    const GroupSummary& group = summary.face_groups[index];
    CHECK(group.label.number == sides[index].number);
    CHECK(group.label.name == (named ? sides[index].name : ""));
    CHECK(group.count == sides[index].faces);
    CHECK(group.interior == 0);
    if (group.label.number == 20) CHECK(group.measure == close_to(hole_wall));
  }
  CHECK(summary.unmarked_boundary_faces == 0);
  REQUIRE(summary.regions.size() == 1);
  CHECK(summary.regions[0].measure == close_to(summary.volume));
}

MeshSummary check_plate(const MeshData& mesh, double area = 1.808658283817) {
  MeshSummary summary = describe(mesh);
  CHECK(summary.dimension == 2);
  CHECK(summary.cells_by_shape == std::array<std::int64_t, shape_count>{278});
  CHECK(summary.vertices == 168);
  CHECK(summary.boundary_faces == 58);
  CHECK(summary.volume == close_to(area));
  CHECK(summary.upper == Point{2, 1, 0});
  CHECK(summary.components == 1);
  return summary;
}

const std::vector<Side> plate_sides = {
    {11, "left", 7}, {12, "right", 7}, {13, "bottom", 14}, {14, "top", 14}, {20, "hole wall", 16}};
constexpr double plate_wall = 1.560722576129;

MeshData plate(const std::string& name) { return read_mesh(sample("plates/plate_" + name)); }

TEST_CASE("the plate is the same in every format, gzipped or not") {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(sample("plates"))) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with("plate") || name.ends_with("order2.msh")) continue;
    CAPTURE(name);
    CHECK(check_plate(read_mesh(entry.path().string())).nodes == 168);
    check_plate(read_text(gzipped(bytes_of(entry.path().string()))));
    ++files;
  }
  CHECK(files == 20);
}

TEST_CASE("the plate's groups") {
  for (const std::string name : {"v22", "v22_binary", "v22_crlf", "v41", "v41_binary", "v41_crlf", "v41_save_all"}) {
    CAPTURE(name);
    check_sides(describe(plate(name + ".msh")), plate_sides, plate_wall);
  }
  for (const char* name : {"gmsh.vtk", "gmsh_binary.vtk"})
    check_sides(describe(plate(name)), plate_sides, plate_wall, false);
  std::vector<Side> overlapping = plate_sides;
  overlapping.push_back({30, "outer", 42});
  for (const std::string version : {"v22", "v41"}) {
    check_sides(describe(plate(version + "_overlap.msh")), overlapping, plate_wall);
    const MeshSummary bare = describe(plate(version + "_no_groups.msh"));
    CHECK(bare.face_groups.empty());
    CHECK(bare.unmarked_cells == 278);
    const MeshSummary curved = check_plate(plate(version + "_order2.msh"), 1.803660142706);
    CHECK(curved.nodes == 614);
    check_sides(curved, plate_sides, 1.570757880835);
  }
  const MeshData saved_all = plate("v22_save_all.msh");
  CHECK(saved_all.face_groups.at(4).label.name == "hole wall");
  CHECK(saved_all.face_groups.at(4).faces.empty());
  CHECK_SAYS(saved_all.notes.at(0), "save-all");
}

TEST_CASE("the blocks") {
  const auto sides = [](int end, int bottom, int top, int front, int wall) -> std::vector<Side> {
    return {{11, "left", end},    {12, "right", end},  {13, "bottom", bottom}, {14, "top", top},
            {15, "front", front}, {16, "back", front}, {20, "hole wall", wall}};
  };
  for (const std::string version : {"v22.msh", "v41.msh"}) {
    const MeshSummary tetrahedra = describe(read_mesh(sample("plates/block_tet_" + version)));
    CHECK(std::array{tetrahedra.cells_by_shape[2], tetrahedra.vertices, tetrahedra.boundary_faces} ==
          std::array<std::int64_t, 3>{682, 250, 474});
    CHECK(tetrahedra.volume == close_to(0.9071372492));
    check_sides(tetrahedra, sides(22, 132, 134, 38, 88), 0.775816995818);
    const MeshSummary hexahedra = describe(read_mesh(sample("plates/block_hex_" + version)));
    CHECK(std::array{hexahedra.cells_by_shape[3], hexahedra.vertices, hexahedra.boundary_faces} ==
          std::array<std::int64_t, 3>{288, 464, 312});
    CHECK(hexahedra.volume == close_to(0.904329141909));
    check_sides(hexahedra, sides(12, 96, 96, 24, 48), 0.780361288065);
  }
}

void check_square(const MeshData& mesh) {
  const MeshSummary summary = describe(mesh);
  CHECK(summary.cells == 18);
  CHECK(summary.vertices == 16);
  CHECK(summary.volume == close_to(9));
  REQUIRE(summary.regions.size() == 1);
  CHECK(summary.regions[0].count == 18);
  REQUIRE(summary.face_groups.size() == 1);
  CHECK(summary.face_groups[0].measure == close_to(3));
  for (const Face& face : mesh.face_groups[0].faces) {
    CHECK(mesh.nodes[face.vertices[0]][1] == 0);
    CHECK(mesh.nodes[face.vertices[0]][0] < mesh.nodes[face.vertices[1]][0]);  // the normal points down
  }
}

TEST_CASE("groups and data come through every encoding that Gmsh, VTK and meshio write") {
  for (const std::string name :
       {"gmsh22_data.msh", "gmsh22_data_binary.msh", "gmsh41_data.msh", "gmsh41_data_binary.msh", "vtk42.vtk",
        "vtk42_binary.vtk", "vtk51.vtk", "vtk51_binary.vtk", "vtk_ascii.vtu", "vtk_inline_big.vtu",
        "vtk_inline_blocks.vtu", "vtk_appended_base64.vtu", "vtk_appended_blocks.vtu", "vtk_raw_blocks_big.vtu",
        "meshio_xml.xdmf", "meshio_binary.xdmf", "meshio_hdf.xdmf"}) {
    CAPTURE(name);
    const MeshData mesh = read_mesh(sample("writers/" + name));
    check_square(mesh);
    for (int node = 0; node < 16; ++node) {
      CHECK(values_of(mesh.point_data, "head").at(node) == close_to(mesh.nodes[node][0] + 2 * mesh.nodes[node][1]));
    }
    for (int cell = 0; cell < 18; ++cell) {
      const double centre = map_point(mesh, cell, {1.0 / 3, 1.0 / 3, 0}).position[0];
      CHECK(values_of(mesh.cell_data, "log k").at(cell) ==
            doctest::Approx(centre).epsilon(1e-9));  // VTK prints 11 digits
    }
  }
}

TEST_CASE("partitioned and parametric Gmsh files") {
  for (const std::string version : {"writers/gmsh22_", "writers/gmsh41_"}) {
    for (const std::string kind : {"partitioned", "partitioned_binary", "parametric", "parametric_binary"}) {
      CAPTURE(version);
      CAPTURE(kind);
      check_square(read_mesh(sample(version + kind) + ".msh"));
    }
  }
}

TEST_CASE("facet markers come from a second XDMF file") {
  check_square(read_mesh(sample("writers/meshio_cells.xdmf"), {sample("writers/meshio_facets.xdmf")}));
  CHECK_SAYS(refusal_of(sample("writers/meshio_cells.xdmf"), {sample("plates/plate_ascii.vtu")}),
             "is no cell of this mesh");
  CHECK_SAYS(refusal_of(sample("writers/meshio_facets.xdmf")), "only lines");
}

TEST_CASE("each writer's order of nodes is undone") {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(sample("writers"))) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with("gmsh_") && !name.starts_with("vtk_cells") && !name.starts_with("mfem_")) continue;
    CAPTURE(name);
    const MeshData mesh = read_mesh(entry.path().string());
    CHECK(mesh.order > 1);
    CHECK(bend_of(mesh) < 1e-10);
    if (name.starts_with("gmsh_")) {
      CHECK(describe(mesh).volume == close_to(std::pow(3, mesh.dimension)));
      CHECK(mesh.nodes.size() == std::pow(mesh.order + 1, mesh.dimension));
    }
    ++files;
  }
  CHECK(files == 19);
}

}  // namespace
}  // namespace infem::mesh_files
