#include "mesh/files/read_mesh.hpp"

#include <filesystem>
#include <functional>

#include "infem/errors.hpp"
#include "mesh/files/assemble.hpp"
#include "mesh/files/formats.hpp"
#include "mesh/files/piece_joiner.hpp"
#include "mesh/files/scanner.hpp"
#include "mesh/files/xml_file.hpp"

namespace infem::mesh_files {
namespace {

bool is_xml(const SourceFile& file) { return Scanner(file).peek().starts_with('<'); }

RawMesh read_xml(const XmlFile& xml) {
  const std::string_view root = xml.root().name();
  if (root == "VTKFile") return read_vtu(xml);
  if (root == "Xdmf") return read_xdmf(xml);
  if (root == "dolfin") return read_dolfin(xml);
  refuse_format(xml.source());
}

RawMesh read_any(const SourceFile& file) {
  if (is_xml(file)) return read_xml(XmlFile(file));
  Scanner scanner(file);
  const std::string_view first = scanner.peek();
  if (first == "$MeshFormat" || first == "$Comments") return read_gmsh(file);
  if (!scanner.at_end() && lower_case(scanner.rest_of_line()).starts_with("# vtk")) return read_legacy_vtk(file);
  if (first == "MFEM") return read_mfem(file);
  refuse_format(file);
}

/// A file with no markers of its own, such as one boundary saved as a VTU file, is one group named after it.
void add_marker_piece(const SourceFile& file, RawMesh piece, RawMesh& mesh) {
  if (piece.groups.empty()) {
    const std::string name = std::filesystem::path(file.path).filename().string();
    const GroupKey key{piece.dimension(), std::nullopt, to_utf8(name.substr(0, name.find('.')))};
    for (int element = 0; element < piece.element_count(); ++element) {
      if (piece.types[element]->dimension == key.dimension) piece.add_to_group(file, key, element);
    }
  }
  PieceJoiner(mesh).add(file, std::move(piece));
}

void add_markers(const SourceFile& file, RawMesh& mesh) {
  if (!is_xml(file)) return add_marker_piece(file, read_any(file), mesh);
  const XmlFile xml(file);
  if (xml.root().name() == std::string_view("dolfin")) return add_dolfin_markers(xml, mesh);
  add_marker_piece(file, read_xml(xml), mesh);
}

MeshData read_loaded(const std::string& name, const std::function<SourceFile()>& load,
                     const std::vector<std::string>& marker_files) {
  try {
    RawMesh raw = read_any(load());
    raw.first_marker_element = raw.element_count();
    if (raw.dimension() >= 2) {
      for (const std::string& marker_file : marker_files) add_markers(load_source(marker_file), raw);
    }
    return assemble({name, {}}, std::move(raw));
  } catch (const std::bad_alloc&) {
    throw ResourceError(name + ": there is not enough memory to read the mesh");
  }
}

}  // namespace

MeshData read_mesh(const std::string& path, const std::vector<std::string>& marker_files) {
  return read_loaded(path, [&] { return load_source(path); }, marker_files);
}

MeshData read_mesh_text(const std::string& name, const std::string& text,
                        const std::vector<std::string>& marker_files) {
  return read_loaded(name, [&] { return unwrapped({name, text}); }, marker_files);
}

}  // namespace infem::mesh_files
