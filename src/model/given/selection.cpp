#include "model/given/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "form/calculus.hpp"
#include "infem/errors.hpp"
#include "mesh/files/point_algebra.hpp"
#include "mesh/root_mesh.hpp"

namespace infem {
namespace {

using mesh_files::GroupLabel;

template <class Group>
std::vector<GroupLabel> labels_of(const std::vector<Group>& groups) {
  std::vector<GroupLabel> labels;
  for (const Group& group : groups) {
    if constexpr (std::is_same_v<Group, FaceGroup>) {
      labels.push_back({group.number, group.name});
    } else {
      labels.push_back(group.label);
    }
  }
  return labels;
}

std::string list_labels(const std::vector<GroupLabel>& labels) {
  std::string list;
  for (const GroupLabel& label : labels) {
    const std::string number = label.number ? std::to_string(*label.number) : "";
    list +=
        label.name.empty() ? number : fmt::format("\"{}\"{}", label.name, number.empty() ? "" : " (" + number + ")");
    list += ", ";
  }
  return list + "\"all\"";
}

/// Where the named groups are among `labels`.
std::vector<std::size_t> find_groups(const std::vector<GroupLabel>& labels, const Selection& selection,
                                     const char* kind) {
  std::vector<std::size_t> found;
  for (const std::string& name : selection.on) {
    if (name == "all") continue;
    const auto group = std::ranges::find_if(labels, [&](const GroupLabel& label) {
      return (!name.empty() && label.name == name) || (label.number && std::to_string(*label.number) == name);
    });
    if (group == labels.end()) {
      throw InputError(
          fmt::format("{}: the mesh has no {} \"{}\"; it has {}", selection.origin, kind, name, list_labels(labels)));
    }
    found.push_back(group - labels.begin());
  }
  return found;
}

/// The conditions of a selection, at the centres of cells and faces.
class Conditions {
 public:
  Conditions(const ModelMesh& mesh, const Selection& selection, bool is_interior)
      : mesh_(mesh.mesh()),
        also_(either(selection, is_interior)),
        has_where_(selection.where.has_value()),
        function_(mesh.function({{also_, selection.where.value_or(1)}, selection.origin})) {}

  [[nodiscard]] bool picks_unnamed() const { return !also_.is_zero(); }

  bool select(std::int32_t cell, int face, bool is_named) {
    if (is_named ? !has_where_ : !picks_unnamed()) return is_named;
    const Shape shape = mesh_.shape(cell);
    auto centre = centres_.find({shape, face});
    if (centre == centres_.end()) {
      const Point point = face == whole_cell ? reference_centre(shape) : reference_faces(shape)[face].centre();
      centre = centres_.try_emplace({shape, face}, shape, point).first;
    }
    const auto values = function_.finite(cell, centre->second);
    return (is_named || values[0] != 0) && values[1] != 0;
  }

 private:
  static form::Expr either(const Selection& selection, bool is_interior) {
    form::Expr any = 0;
    for (const Selection::Condition& condition : selection.also) {
      if (condition.is_interior == is_interior) any = logical_or(any, condition.holds);
    }
    return any;
  }

  const Mesh& mesh_;
  form::Expr also_;
  bool has_where_;
  CellFunction function_;
  std::map<std::pair<Shape, int>, ReferencePoint> centres_;
};

/// Whether a face lies in one of the root's interior faces with these attributes.
bool is_in_root_face(const ModelMesh& mesh, std::int32_t cell, int face, const std::set<int>& attributes) {
  if (mesh.root() == nullptr) return false;
  const auto& faces = reference_faces(mesh.mesh().shape(cell));
  const auto marked =
      std::ranges::equal_range(mesh.root()->interior_faces, mesh.root_cell(cell), {}, &BoundaryFace::cell);
  return std::ranges::any_of(marked, [&](const BoundaryFace& of_root) {
    if (!attributes.contains(of_root.attribute)) return false;
    const ReferenceFace& plane = faces[of_root.face];
    const Point centre = mesh.in_root({cell, faces[face].centre()}).reference;
    return std::abs(mesh_files::dot(plane.normal, mesh_files::difference(centre, plane.corners[0]))) < 1e-12;
  });
}

std::vector<BoundaryFace> select_inner_faces(const ModelMesh& level, const std::set<int>& attributes,
                                             Conditions& conditions) {
  const Mesh& mesh = level.mesh();
  std::vector<std::uint8_t> outer(mesh.cell_count(), 0);  // a bit for each face
  for (const BoundaryFace& face : mesh.boundary) outer[face.cell] |= 1U << face.face;
  std::vector<BoundaryFace> faces;
  for (const CellBlock& block : mesh.blocks) {
    const int face_count = static_cast<int>(reference_faces(block.shape).size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      for (int face = 0; face < face_count; ++face) {
        if ((outer[cell] >> face & 1U) != 0) continue;
        if (conditions.select(cell, face, is_in_root_face(level, cell, face, attributes))) {
          faces.push_back({cell, face, 0});
        }
      }
    }
  }
  return faces;
}

InputError nothing_selected(const Mesh& mesh, const Selection& selection, const std::string& item, const char* groups,
                            const std::vector<GroupLabel>& labels) {
  const bool has_condition = selection.where || !selection.also.empty();
  return InputError(fmt::format("{}: this selects no {}{}; the mesh spans {} to {} and has the {} {}", selection.origin,
                                item, has_condition ? ", since no " + item + "'s centre meets the condition" : "",
                                format_point(mesh.lower, mesh.dimension), format_point(mesh.upper, mesh.dimension),
                                groups, list_labels(labels)));
}

std::string format_centre(const Mesh& mesh, std::int32_t cell) {
  const Shape shape = mesh.shape(cell);
  return format_point(ReferencePoint(shape, reference_centre(shape)).in(mesh, cell), mesh.dimension);
}

}  // namespace

std::vector<BoundaryFace> Faces::all() const {
  std::vector<BoundaryFace> faces = outer;
  faces.insert(faces.end(), inner.begin(), inner.end());
  return faces;
}

std::vector<Integral> Faces::integrals(const Mesh& mesh, const form::Expr& density, int degree,
                                       const std::string& origin) const {
  std::vector<Integral> result = {{density, face_domain(mesh, outer), degree}};
  if (!has_inner) return result;
  if (std::ranges::count(form::symbols({&density, 1}), form::Symbol::Kind::normal, &form::Symbol::kind) > 0) {
    throw InputError(
        origin +
        ": some of these faces are inside the mesh, where no normal n points outward; write the direction as a vector");
  }
  result.push_back({density / 2, face_domain(mesh, inner), degree});
  return result;
}

Faces select_faces(const ModelMesh& level, const Selection& selection) {
  const Mesh& mesh = level.mesh();
  const std::vector<GroupLabel> labels = labels_of(mesh.face_groups);
  std::set<int> attributes;
  bool names_inner = false;
  for (const std::size_t index : find_groups(labels, selection, "boundary")) {
    const FaceGroup& group = mesh.face_groups[index];
    if (group.attributes.empty()) {
      throw InputError(fmt::format("{}: the boundary \"{}\" has no faces; the mesh has {}", selection.origin,
                                   group.name.empty() ? std::to_string(group.number.value_or(0)) : group.name,
                                   list_labels(labels)));
    }
    attributes.insert(group.attributes.begin(), group.attributes.end());
    names_inner = names_inner || group.has_interior_faces;
  }
  const bool all = std::ranges::count(selection.on, "all") > 0;
  Conditions outer(level, selection, false), inner(level, selection, true);
  Faces faces;
  mesh.communicator.agree_on_errors([&] {
    for (const BoundaryFace& face : mesh.boundary) {
      if (outer.select(face.cell, face.face, all || attributes.contains(face.attribute))) faces.outer.push_back(face);
    }
    if (names_inner || inner.picks_unnamed()) faces.inner = select_inner_faces(level, attributes, inner);
  });
  faces.has_inner = mesh.communicator.any(!faces.inner.empty());
  if (!mesh.communicator.any(!faces.outer.empty()) && !faces.has_inner) {
    throw nothing_selected(mesh, selection, "face", "boundaries", labels);
  }
  return faces;
}

std::vector<std::int32_t> select_cells(const ModelMesh& level, const Selection& selection) {
  const Mesh& mesh = level.mesh();
  const RootMesh* root = level.root();
  const std::vector<GroupLabel> labels = root != nullptr ? labels_of(root->regions) : std::vector<GroupLabel>();
  std::vector<bool> is_named(root != nullptr ? root->cells.size() : 0, false);
  for (const std::size_t index : find_groups(labels, selection, "region")) {
    for (const int cell : root->regions[index].cells) is_named[cell] = true;
  }
  const bool all = std::ranges::count(selection.on, "all") > 0;
  Conditions conditions(level, selection, false);
  std::vector<std::int32_t> cells;
  mesh.communicator.agree_on_errors([&] {
    for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
      if (conditions.select(cell, whole_cell, all || (root != nullptr && is_named[level.root_cell(cell)]))) {
        cells.push_back(cell);
      }
    }
  });
  if (!mesh.communicator.any(!cells.empty())) throw nothing_selected(mesh, selection, "cell", "regions", labels);
  return cells;
}

std::vector<std::int32_t> assign_cells(const ModelMesh& level, const Partition& partition) {
  const Mesh& mesh = level.mesh();
  const auto rest = static_cast<std::int32_t>(partition.regions.size());
  std::vector<std::int32_t> regions(mesh.cell_count(), rest);
  for (std::int32_t region = 0; region < rest; ++region) {
    const std::vector<std::int32_t> cells = select_cells(level, partition.regions[region]);
    mesh.communicator.agree_on_errors([&] {
      for (const std::int32_t cell : cells) {
        if (const std::int32_t earlier = std::exchange(regions[cell], region); earlier != rest) {
          throw InputError(fmt::format(R"({}: the cell at {} is in both "{}" and "{}"; these regions must not overlap)",
                                       partition.origin, format_centre(mesh, cell), partition.names[earlier],
                                       partition.names[region]));
        }
      }
    });
  }
  mesh.communicator.agree_on_errors([&] {
    const auto left = std::ranges::find(regions, rest);
    if (left == regions.end() || std::ssize(partition.names) > rest) return;
    throw InputError(fmt::format("{}: the cell at {} is in none of these regions; add its region, or \"default\"",
                                 partition.origin,
                                 format_centre(mesh, static_cast<std::int32_t>(left - regions.begin()))));
  });
  return regions;
}

}  // namespace infem
