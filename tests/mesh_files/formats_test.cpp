#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "support.hpp"

namespace infem::mesh_files {
namespace {

std::string edited(const std::string& name, std::string_view from, std::string_view to) {
  return replaced(bytes_of(sample(name)), from, to);
}

TEST_CASE("Gmsh: sparse tags, names in any encoding, and any line end") {
  const std::string text = bytes_of(sample("typed/sparse_tags.msh"));
  for (const std::string& variant :
       {text, "\xef\xbb\xbf" + text, replaced(text, "\n", "\r"), replaced(text, "í", "\xed"),
        gzipped(text.substr(0, 99)) + gzipped(text.substr(99))}) {
    const MeshData mesh = read_text(variant);
    CHECK(mesh.cell_numbers == std::vector<std::int64_t>{8000000000, 30});
    CHECK(mesh.face_groups.at(0).label.name == "Río Grande");
    CHECK(mesh.face_groups.at(0).faces.at(0).interior);
    CHECK(mesh.regions.at(0).label.name == "clay");
    CHECK(mesh.regions.at(1).cells.size() == 2);
  }
}

TEST_CASE("MFEM: attribute sets are named groups") {
  const MeshSummary summary = describe(read_mesh(sample("typed/sets.mesh")));
  CHECK(summary.regions.at(2).label.name == "Both parts");
  CHECK(summary.regions.at(2).measure == close_to(1.5));
  CHECK(summary.face_groups.at(3).label.name == "South side");
  CHECK(!summary.face_groups.at(3).label.number);
  CHECK(summary.face_groups.at(3).measure == close_to(2));
}

TEST_CASE("VTU: pieces are joined where their points coincide") {
  const MeshData mesh = read_mesh(sample("typed/pieces.vtu"));
  const MeshSummary summary = describe(mesh);
  CHECK(summary.vertices == 4);
  CHECK(summary.components == 1);
  CHECK(mesh.regions.at(1).label.number == 3);
  CHECK(mesh.regions.at(1).cells == std::vector{1});
  CHECK(values_of(mesh.point_data, "head").at(0) == 8);
  CHECK(summary.point_data.at(0).missing == 1);
  CHECK(summary.point_data.at(0).highest == 9);
}

TEST_CASE("a marker file of one boundary is a group named after it") {
  const std::string south = write_scratch("south.msh", gmsh_text({"1 0 0", "0 0 0"}, {"1 0 1 2"}));
  const MeshData mesh = read_mesh(sample("typed/pieces.vtu"), {south});
  CHECK(mesh.face_groups.at(0).label.name == "south");
  CHECK(mesh.face_groups.at(0).faces.at(0).vertices == std::array{0, 1, -1, -1});
}

TEST_CASE("a lone integer array holds markers, unless it numbers the cells of another mesh") {
  CHECK(read_text(edited("typed/pieces.vtu", "MaterialIDs", "zone")).regions.size() == 2);
  CHECK(read_text(edited("typed/pieces.vtu", "MaterialIDs", "bulk_elem_ids")).regions.empty());
}

TEST_CASE("XDMF: later grids add tags and data to the first") {
  const MeshData mesh = read_mesh(sample("typed/tags.xdmf"));
  CHECK(mesh.cell_count() == 2);
  CHECK(mesh.regions.at(0).label.number == 6);
  CHECK(mesh.regions.at(0).cells == std::vector{1});
  CHECK(!mesh.face_groups.at(0).faces.at(0).interior);
  CHECK(mesh.face_groups.at(1).faces.at(0).interior);
  CHECK(values_of(mesh.point_data, "u") == std::vector{0.5, 1.0, 2.0, 3.0});
  CHECK(std::isnan(values_of(mesh.cell_data, "rock").at(0)));
}

TEST_CASE("DOLFIN: a facet is opposite to a vertex of the sorted cell") {
  const MeshSummary summary = describe(read_mesh(sample("typed/domains.xml")));
  CHECK(summary.regions.at(0).measure == close_to(5));
  REQUIRE(summary.face_groups.size() == 1);
  CHECK(summary.face_groups[0].measure == close_to(3));
}

TEST_CASE("DOLFIN: mesh functions in files of their own, with facets in either numbering") {
  const std::string mesh_file = sample("writers/meshio_dolfin.xml");
  CHECK(read_mesh(mesh_file, {sample("writers/meshio_dolfin_zone.xml")}).regions.at(0).cells.size() == 18);
  // The edges 0-1, 1-2 and 2-3 among the 33.
  for (const std::array<int, 3>& south : {std::array{0, 3, 6}, {2, 7, 11}}) {
    std::string text = R"(<dolfin><mesh_function type="uint" dim="1" size="33">)";
    for (int facet = 0; facet < 33; ++facet) {
      text += fmt::format(R"(<entity index="{}" value="{}"/>)", facet, std::ranges::count(south, facet));
    }
    const std::string markers = write_scratch("facets.xml", text + "</mesh_function></dolfin>");
    const MeshData mesh = read_mesh(mesh_file, {markers});
    REQUIRE(mesh.face_groups.at(1).faces.size() == 3);
    for (const Face& face : mesh.face_groups[1].faces) CHECK(face.vertices[1] < 4);
    CHECK_SAYS(refusal_of(sample("plates/plate_v22.msh"), {markers}), "need the DOLFIN XML mesh");
  }
}

TEST_CASE("faults are named with their line") {
  struct Fault {
    const char *file, *from, *to, *message;
  };
  const char *gmsh = "typed/sparse_tags.msh", *mfem = "typed/sets.mesh", *vtu = "typed/pieces.vtu";
  const char *xdmf = "typed/tags.xdmf", *dolfin = "typed/domains.xml", *vtk = "writers/vtk42.vtk";
  for (const Fault& fault : std::vector<Fault>{
           {gmsh, "4.1 0 8", "4 0 8", "mesh:5: Gmsh format 4.0 is not read"},
           {gmsh, "1e0 1 0", "1,0 1 0", "mesh:26: expected a coordinate, found \"1,0\""},
           {gmsh, "2 1 0 4\n", "2 1 0 4000000000000\n", "mesh:19: a block's number of nodes is 4000000000000"},
           {gmsh, "500 20\n", "500 21\n", "mesh:35: element 30 has node 21"},
           {gmsh, "500 20\n", "500 20 7\n", "mesh:35: an element has too few or too many"},
           {gmsh, "\n20\n", "\n7\n", "two nodes have the number 7"},
           {gmsh, "2 3 1 8", "2 4 1 8", "is given as 4, but the blocks hold 3"},
           {gmsh, "2 1 2 2", "3 1 7 2", "mesh:33: the cell type pyramid (Gmsh type 7)"},
           {gmsh, "2 1 2 2", "2 1 23 2", "triangle of order 4"},
           {mfem, "mesh v1.3", "NURBS mesh v1.0", "mesh:1: the MFEM format \"NURBS mesh v1.0\""},
           {mfem, "2 2 1 4 2", "2 7 1 4 2", "mesh:8: the cell type pyramid"},
           {mfem, "2 2 1 4 2", "2 2 1 5 2", "element 1 has vertex 5"},
           {mfem, "mfem_mesh_end", "mfem_serial_mesh_end", "one rank's part"},
           {"writers/mfem_mixed_p2.mesh", "H1_3D_P2", "L2_T1_3D_P2", "Periodic meshes are not supported"},
           {vtu, ">5<", ">14<", "pyramid with 3 nodes (VTK type 14)"},
           {vtu, ">1 2 0<", ">1 2 3<", "has node 3, but there are 3 nodes"},
           {vtu, ">1 2 0<", ">1 2<", "mesh:17: array \"connectivity\" has 2 values where 3 are needed"},
           {vtu, " 8 9<", " 8\n\nx<", "mesh:23: expected a number, found \"x\""},
           {vtu, "type=\"Unstructured", "type=\"PUnstructured", "\"PUnstructuredGrid\", not an UnstructuredGrid"},
           {"writers/vtk_appended_blocks.vtu", "Points=\"16\"", "Points=\"199999999\"", "holds 384 bytes where"},
           {"writers/vtk_appended_blocks.vtu", "ZLib", "LZMA", "vtkLZMADataCompressor"},
           {vtk, "UNSTRUCTURED_GRID", "POLYDATA", "mesh:4: the VTK data set is \"POLYDATA\""},
           {vtk, "CELLS 21", "CELLS 22", "CELLS states 22 cells but lists 21"},
           {xdmf, "\"PolyLine\"", "\"Polyhedron\"", "mesh:19: the cell type \"polyhedron\""},
           {xdmf, "\"4 2\"", "\"4000000000 2\"", "mesh:10: the DataItem has 8 values"},
           {xdmf, ">/Xdmf/Domain/Grid/Geometry<", ">/Xdmf/Domain/Grid[3]/Geometry<", "run in a circle"},
           {xdmf, "<xi:include x", "<xi:include href=\"other.xdmf\" x", "into the same file"},
           {"writers/meshio_hdf.xdmf", "meshio_hdf.h5", "gone.h5", "\"gone.h5\" is missing"},
           {dolfin, "v3=\"0\"", "v3=\"4\"", "mesh:10: expected a whole number from 0 to 3 for v3"},
           {dolfin, "size=\"4\"", "size=\"5\"", "mesh:4: the size is 5, but 4 <vertex> follow"},
       }) {
    CHECK_SAYS(refusal(edited(fault.file, fault.from, fault.to)), fault.message);
  }
  CHECK_SAYS(refusal_of(sample("writers/vtk_lz4.vtu")), "vtkLZ4DataCompressor");
  CHECK_SAYS(refusal(bytes_of(sample("plates/plate_v41_binary.msh")).substr(0, 9000)), "mesh: byte ");
  write_scratch("meshio_hdf.h5", bytes_of(sample("writers/meshio_hdf.h5")));
  CHECK_SAYS(refusal(edited("writers/meshio_hdf.xdmf", "\"16 2\"", "\"17 2\"")),
             "has 32 values where the XDMF file states 34");
  CHECK_SAYS(refusal(edited("writers/meshio_hdf.xdmf", "/data0", "/other")), "\"/other\" is missing");
}

TEST_CASE("other formats are named, with a way to convert them") {
  CHECK_SAYS(refusal("CDF\x02"), "Exodus: convert it with `meshio");
  CHECK_SAYS(refusal_of(sample("writers/meshio_hdf.h5")), "give the .xdmf file");
  CHECK_SAYS(refusal_of(write_scratch("plate.geo", "Point(1) = {0, 0, 0};")), "gmsh FILE -3");
  CHECK_SAYS(refusal("x,y\n1,2\n"), "unknown format, starting with \"x,y\"");
  CHECK_SAYS(refusal(" \n"), "the file is empty");
  CHECK_SAYS(refusal_of(sample("absent.msh")), "cannot open the file");
  CHECK_SAYS(refusal_of(sample("plates")), "a folder");
}

}  // namespace
}  // namespace infem::mesh_files
