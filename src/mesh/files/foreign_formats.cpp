#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "mesh/files/formats.hpp"

namespace infem::mesh_files {
namespace {

struct ForeignFormat {
  std::string_view name;
  std::vector<std::string_view> starts;      // of the content
  std::vector<std::string_view> extensions;  // for formats that have no signature
  std::string_view advice;
};

constexpr std::string_view use_meshio = "convert it with `meshio convert FILE mesh.vtu`";
constexpr std::string_view use_gmsh = "convert it with `gmsh FILE -save -o mesh.msh`";
constexpr std::string_view mesh_it = "it holds no cells yet; make them with `gmsh FILE -3 -o mesh.msh` (-2 for 2D)";

std::vector<ForeignFormat> foreign_formats() {
  return {
      {"UTF-16 text", {"\xff\xfe", "\xfe\xff"}, {}, "save it as UTF-8"},
      {"an archive", {"PK\x03\x04", "BZh", "\xfd\x37zXZ", "\x28\xb5\x2f\xfd"}, {}, "unpack it; only gzip is read"},
      {"a Git LFS pointer", {"version https://git-lfs"}, {}, "fetch the file itself with `git lfs pull`"},
      {"Gmsh 1", {"$NOD"}, {}, use_gmsh},
      {"Exodus", {"CDF\x01", "CDF\x02", "CDF\x05"}, {".e", ".exo", ".ex2", ".g"}, use_meshio},
      {"MED", {}, {".med"}, use_gmsh},
      {"CGNS", {}, {".cgns"}, use_gmsh},
      {"HDF5", {"\x89HDF"}, {}, "give the .xdmf file that describes it"},
      {"Medit", {"MeshVersionFormatted"}, {".meshb"}, use_meshio},
      {"Abaqus", {"*Heading", "*HEADING", "*Node", "*NODE"}, {".inp"}, use_meshio},
      {"Nastran", {"BEGIN BULK"}, {".bdf", ".nas"}, use_meshio},
      {"I-DEAS universal", {}, {".unv"}, use_gmsh},
      {"Netgen", {"mesh3d"}, {".vol"}, use_meshio},
      {"SU2", {"NDIME"}, {".su2"}, use_meshio},
      {"TetGen or Triangle", {}, {".node", ".ele"}, use_meshio},
      {"ANSYS Fluent", {"(0 ", "(1 ", "(2 "}, {}, "convert it with `meshio convert -i ansys FILE mesh.vtu`"},
      {"COMSOL", {}, {".mphtxt", ".mphbin"}, "export the mesh from COMSOL as VTU"},
      {"FEFLOW", {}, {".fem"}, "export the mesh from FEFLOW as VTU"},
      {"a surface (STL, PLY, OBJ or OFF)", {"solid ", "ply", "OFF"}, {".stl", ".obj"}, "mesh its inside with Gmsh"},
      {"a geometry", {"ISO-10303"}, {".geo", ".step", ".stp", ".iges", ".igs", ".brep"}, mesh_it},
  };
}

}  // namespace

void refuse_format(const SourceFile& file) {
  const std::string_view text = trimmed(file.bytes);
  if (text.empty()) file.fail("the file is empty");
  const std::string extension = lower_case(std::filesystem::path(file.path).extension().string());
  constexpr std::string_view known = "infem reads Gmsh 2.2 and 4.1, legacy VTK, VTU, XDMF, MFEM and DOLFIN XML";
  for (const ForeignFormat& format : foreign_formats()) {
    if (std::ranges::any_of(format.starts, [&](std::string_view start) { return text.starts_with(start); }) ||
        std::ranges::count(format.extensions, extension) > 0) {
      file.fail(fmt::format("this looks like {}: {}. {}", format.name, format.advice, known));
    }
  }
  file.fail(fmt::format("unknown format, starting with {}: {}. {}", excerpt(text.substr(0, text.find('\n'))),
                        use_meshio, known));
}

}  // namespace infem::mesh_files
