#include <fmt/format.h>

#include <limits>

#include "mesh/files/formats.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/mfem_nodes.hpp"

namespace infem::mesh_files {
namespace {

constexpr int largest_attribute = std::numeric_limits<int>::max();

class MfemReader {
 public:
  explicit MfemReader(const SourceFile& file) : file_(file), in_(file) {}

  RawMesh read() {
    read_header();
    in_.expect("dimension");
    const int dimension = in_.integer_in("a dimension", 2, 3);
    read_elements("elements", "attribute_sets", dimension);
    const int cells = mesh_.element_count();
    read_elements("boundary", "bdr_attribute_sets", dimension - 1);
    if (in_.peek() == "vertex_parents") in_.fail("the mesh has hanging nodes, which are not supported");
    read_vertices(cells);
    if (in_.peek() == "mfem_serial_mesh_end") {
      in_.fail("this is one rank's part of a parallel mesh; save the whole with ParMesh::PrintAsSerial");
    }
    if (!in_.at_end()) in_.expect("mfem_mesh_end");
    return std::move(mesh_);
  }

 private:
  void read_header() {
    in_.expect("MFEM");
    const std::string_view kind = in_.rest_of_line();
    if (kind.size() != 9 || !kind.starts_with("mesh v1.") || kind[8] < '0' || kind[8] > '3') {
      in_.fail(
          fmt::format("the MFEM format {} is not read, only \"mesh v1.0\" to v1.3; in MFEM, save a conforming mesh "
                      "with Mesh::Print, after SetCurvature(2) for NURBS",
                      excerpt(kind)));
    }
    mesh_.format = fmt::format("MFEM {}", kind.substr(6));
    in_.allow_comments();
  }

  const ElementType& read_type(int dimension) {
    constexpr int segment = 1, pyramid = 7;
    const int code = in_.integer_in("a geometry type", segment, pyramid);
    if (code == pyramid) in_.fail(refuse_type("pyramid"));
    const ElementType& type = code == segment ? *line_type(2) : native_type(static_cast<Shape>(code - 2));
    if (type.dimension != dimension)
      in_.fail(fmt::format("geometry type {} does not have dimension {}", code, dimension));
    return type;
  }

  void read_elements(std::string_view section, std::string_view sets_section, int dimension) {
    in_.expect(section);
    for (std::size_t number = 0, count = in_.count("the number of elements"); number < count; ++number) {
      const int attribute = in_.integer_in("an attribute", 0, largest_attribute);
      const ElementType& type = read_type(dimension);
      for (int corner = 0; corner < type.corner_count; ++corner) {
        mesh_.connectivity.push_back(in_.integer_in("a vertex", 0, max_nodes));
      }
      mesh_.add_to_group(file_, {dimension, attribute}, mesh_.close_element(type, static_cast<std::int64_t>(number)));
    }
    if (in_.peek() != sets_section) return;
    in_.expect(sets_section);
    for (std::size_t left = in_.count("the number of sets"); left > 0; --left) read_set(dimension);
  }

  void read_set(int dimension) {
    const GroupKey key{dimension, std::nullopt, to_utf8(in_.quoted("the name of a set"))};
    mesh_.group(file_, key);
    for (std::size_t left = in_.count("the size of a set"); left > 0; --left) {
      const auto member = mesh_.groups.find({dimension, in_.integer_in("an attribute", 0, largest_attribute)});
      if (member == mesh_.groups.end()) continue;
      for (const int element : member->second.elements) mesh_.add_to_group(file_, key, element);
    }
  }

  void read_vertices(int cells) {
    in_.expect("vertices");
    const std::size_t count = in_.count("the number of vertices");
    for (int element = 0; element < mesh_.element_count(); ++element) {
      const std::size_t highest = std::ranges::max(mesh_.nodes_of(element));
      if (highest < count) continue;
      in_.fail(fmt::format("there are {} vertices, counted from 0, but {} {} has vertex {}", count,
                           element < cells ? "element" : "boundary element", mesh_.numbers[element], highest));
    }
    mesh_.nodes.resize(count);
    if (in_.peek() == "nodes") {
      in_.expect("nodes");
      return read_mfem_nodes(in_, cells, mesh_);
    }
    const int axes = in_.integer_in("a dimension", 2, 3);
    for (Point& node : mesh_.nodes) {
      for (int axis = 0; axis < axes; ++axis) node[axis] = in_.real("a coordinate");
    }
  }

  const SourceFile& file_;
  Scanner in_;
  RawMesh mesh_;
};

}  // namespace

RawMesh read_mfem(const SourceFile& file) { return MfemReader(file).read(); }

}  // namespace infem::mesh_files
