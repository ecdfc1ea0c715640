// From MFEM's partitioned meshes to plain arrays, level by level.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/errors.hpp"
#include "mesh/partition.hpp"
#include "mesh/root_mesh.hpp"
#include "mesh/topology.hpp"

namespace infem {
namespace {

/// A level before its cells are put in order. Everything is by MFEM's element numbers.
struct Level {
  std::unique_ptr<mfem::ParMesh> mesh;
  std::vector<std::uint64_t> ids;
  std::vector<int> parents;
  std::vector<std::uint8_t> child_numbers;
};

Level distribute(mfem::Mesh& whole, const std::vector<Point>& centres, const Communicator& communicator) {
  if (whole.GetNE() < communicator.size()) {
    throw InputError(fmt::format("the mesh has {} cells, too few for {} ranks; use fewer ranks or a finer mesh",
                                 whole.GetNE(), communicator.size()));
  }
  const std::vector<int> parts = bisect(centres, communicator.size());
  Level root;
  root.mesh = std::make_unique<mfem::ParMesh>(communicator.handle(), whole, parts.data());
  for (std::size_t cell = 0; cell < parts.size(); ++cell) {
    if (parts[cell] == communicator.rank()) root.ids.push_back(cell);
  }
  return root;
}

Level refine(const Mesh& coarse) {
  const Mesh::Topology& topology = *coarse.topology;
  if (static_cast<std::int64_t>(coarse.cell_count()) << coarse.dimension > std::numeric_limits<int>::max() / 16) {
    throw ResourceError("one rank would hold more than 134 million cells; use more ranks");
  }
  std::vector<int> cells(topology.elements.size());
  for (std::size_t cell = 0; cell < cells.size(); ++cell) cells[topology.elements[cell]] = static_cast<int>(cell);
  Level fine;
  fine.mesh = std::make_unique<mfem::ParMesh>(*topology.mesh);
  fine.mesh->UniformRefinement();
  const mfem::CoarseFineTransformations& transforms = fine.mesh->GetRefinementTransforms();
  std::vector<std::uint8_t> children_seen(cells.size(), 0);
  for (int element = 0; element < fine.mesh->GetNE(); ++element) {
    const mfem::Embedding& embedding = transforms.embeddings[element];
    const int parent = cells[embedding.parent];
    unsigned child = children_seen[parent]++;
    if (is_tensor_product(coarse.shape(parent))) {
      const auto& corners = transforms.point_matrices[fine.mesh->GetElementGeometry(element)];
      child = 0;
      for (int axis = 0; axis < coarse.dimension; ++axis)
        child |= (corners(axis, 0, embedding.matrix) > 0 ? 1U : 0U) << axis;
    }
    fine.parents.push_back(parent);
    fine.child_numbers.push_back(static_cast<std::uint8_t>(child));
    fine.ids.push_back(coarse.cell_ids[parent] * 8 + child);
  }
  return fine;
}

/// Makes whole batches of neighbours along x, and batches of the cells that each row leaves over.
std::vector<int> group_rows(const std::vector<int>& sorted, const std::vector<std::uint64_t>& ids,
                            std::uint64_t row_length) {
  std::vector<int> order;
  std::vector<int> left_over;
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    auto end = begin + 1;
    while (end != sorted.end() && ids[*end] == ids[*(end - 1)] + 1 && ids[*end] % row_length != 0) ++end;
    const auto split = end - (end - begin) % batch_size;
    order.insert(order.end(), begin, split);
    left_over.insert(left_over.end(), split, end);
    if (left_over.size() >= batch_size) {
      order.insert(order.end(), left_over.begin(), left_over.begin() + batch_size);
      left_over.erase(left_over.begin(), left_over.begin() + batch_size);
    }
    begin = end;
  }
  order.insert(order.end(), left_over.begin(), left_over.end());
  return order;
}

void copy_nodes(const mfem::ParMesh& source, const std::vector<int>& elements, Mesh& mesh) {
  mesh.nodes.assign(source.GetNV(), Point{});
  for (int vertex = 0; vertex < source.GetNV(); ++vertex) {
    std::copy_n(source.GetVertex(vertex), mesh.dimension, mesh.nodes[vertex].begin());
  }
  for (const CellBlock& block : mesh.blocks) {
    const Element& element = Element::of(block.shape, 1);
    mesh.cell_nodes.add_block(block.count, element.size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const int* vertices = source.GetElement(elements[cell])->GetVertices();
      std::ranges::transform(element.mfem_numbers(), mesh.cell_nodes[cell].begin(), [&](int i) { return vertices[i]; });
    }
  }
}

void copy_boundary(const mfem::ParMesh& source, const std::vector<int>& elements, Mesh& mesh) {
  std::vector<std::int32_t> cells(elements.size());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) cells[elements[cell]] = cell;
  for (int face = 0; face < source.GetNBE(); ++face) {
    int element = 0;
    int place = 0;  // 64 times the number of the face in the element, plus its orientation
    source.GetBdrElementAdjacentElement(face, element, place);
    mesh.boundary.push_back({cells[element], place / 64, source.GetBdrAttribute(face)});
  }
}

/// Completes `mesh`, whose blocks so far have only their shapes.
void take_level(Level level, Mesh& mesh) {
  const mfem::ParMesh& source = *level.mesh;
  std::vector<int> order;
  for (CellBlock& block : mesh.blocks) {
    block.first = static_cast<std::int32_t>(order.size());
    for (int element = 0; element < source.GetNE(); ++element) {
      if (source.GetElementGeometry(element) == mfem_geometry(block.shape)) order.push_back(element);
    }
    block.count = static_cast<std::int32_t>(order.size()) - block.first;
    std::ranges::sort(order.begin() + block.first, order.end(), {}, [&](int element) { return level.ids[element]; });
  }
  if (mesh.spacing) order = group_rows(order, level.ids, mesh.box_cells[0]);
  for (const int element : order) {
    mesh.cell_ids.push_back(level.ids[element]);
    if (!mesh.coarser) continue;
    mesh.parents.push_back(level.parents[element]);
    mesh.child_numbers.push_back(level.child_numbers[element]);
  }
  copy_nodes(source, order, mesh);
  copy_boundary(source, order, mesh);
  auto topology = std::make_shared<Mesh::Topology>();
  topology->mesh = std::move(level.mesh);
  topology->elements = std::move(order);
  mesh.topology = std::move(topology);
}

/// `outline` has what all the levels share.
std::shared_ptr<const Mesh> make_levels(Level level, Mesh outline, int refinements) {
  while (true) {
    auto mesh = std::make_shared<Mesh>(outline);
    take_level(std::move(level), *mesh);
    if (refinements-- == 0) return mesh;
    level = refine(*mesh);
    outline.coarser = mesh;
    if (!outline.spacing) continue;
    for (int axis = 0; axis < outline.dimension; ++axis) {
      (*outline.spacing)[axis] /= 2;
      outline.box_cells[axis] *= 2;
    }
    for (std::size_t element = 0; element < level.ids.size(); ++element) {
      const auto parent = mesh->box_position(level.parents[element]);
      level.ids[element] = 0;
      for (int axis = 2; axis >= 0; --axis) {
        level.ids[element] = level.ids[element] * outline.box_cells[axis] + 2 * parent[axis] +
                             ((level.child_numbers[element] >> axis) & 1U);
      }
    }
  }
}

/// Halves `cells` as often as the ranks still get even shares, and returns how often.
int shrink_to_root(std::array<std::int64_t, 3>& cells, int dimension, int ranks) {
  const std::int64_t fewest = std::max(27, 16 * ranks);
  for (int halvings = 0;; ++halvings) {
    const bool even = std::all_of(cells.begin(), cells.begin() + dimension, [](auto count) { return count % 2 == 0; });
    if (!even || (cells[0] * cells[1] * cells[2] >> dimension) < fewest) return halvings;
    for (int axis = 0; axis < dimension; ++axis) cells[axis] /= 2;
  }
}

/// In the order of MFEM's attributes.
std::vector<FaceGroup> box_sides(int dimension) {
  const auto names = dimension == 2 ? std::vector<std::string>{"bottom", "right", "top", "left"}
                                    : std::vector<std::string>{"bottom", "front", "right", "back", "left", "top"};
  std::vector<FaceGroup> sides;
  for (const std::string& name : names) {
    const int number = static_cast<int>(sides.size()) + 1;
    sides.push_back({name, number, {number}});
  }
  return sides;
}

}  // namespace

std::shared_ptr<const Mesh> make_mesh(const Box& box, const Communicator& communicator) {
  Mesh outline(communicator);
  outline.dimension = box.dimension;
  outline.blocks = {{box.dimension == 2 ? Shape::quadrilateral : Shape::hexahedron, 0, 0}};
  outline.face_groups = box_sides(box.dimension);
  outline.box_cells = box.cells;
  const int refinements = shrink_to_root(outline.box_cells, box.dimension, communicator.size());
  const auto [nx, ny, nz] = outline.box_cells;
  if (nx * ny * nz > std::numeric_limits<int>::max() / 16) {
    throw ResourceError("the box cannot be halved to fewer than 134 million cells; use even cell counts");
  }
  Point size{};
  outline.spacing = Point{};
  for (int axis = 0; axis < box.dimension; ++axis) {
    outline.origin[axis] = outline.lower[axis] = box.lower[axis];
    outline.upper[axis] = box.upper[axis];
    size[axis] = box.upper[axis] - box.lower[axis];
    (*outline.spacing)[axis] = size[axis] / static_cast<double>(outline.box_cells[axis]);
  }
  const auto count = [&](int axis) { return static_cast<int>(outline.box_cells[axis]); };
  mfem::Mesh whole =
      box.dimension == 2
          ? mfem::Mesh::MakeCartesian2D(count(0), count(1), mfem::Element::QUADRILATERAL, true, size[0], size[1], false)
          : mfem::Mesh::MakeCartesian3D(count(0), count(1), count(2), mfem::Element::HEXAHEDRON, size[0], size[1],
                                        size[2], false);
  std::vector<Point> centres;
  for (int z = 0; z < nz; ++z) {
    for (int y = 0; y < ny; ++y) {
      // Rows along x look short, so that they are cut last.
      for (int x = 0; x < nx; ++x) centres.push_back({x / 4.0, static_cast<double>(y), static_cast<double>(z)});
    }
  }
  return make_levels(distribute(whole, centres, communicator), std::move(outline), refinements);
}

std::shared_ptr<const Mesh> make_mesh(const RootMesh& root, int refinements, const Communicator& communicator) {
  Mesh outline(communicator);
  outline.dimension = root.dimension;
  for (int axis = 0; axis < root.dimension; ++axis) {
    const auto [low, high] = std::ranges::minmax(root.vertices, {}, [&](const Point& point) { return point[axis]; });
    outline.origin[axis] = outline.lower[axis] = low[axis];
    outline.upper[axis] = high[axis];
  }
  mfem::Mesh whole(root.dimension, static_cast<int>(root.vertices.size()), static_cast<int>(root.cells.size()));
  for (Point vertex : root.vertices) {
    for (int axis = 0; axis < 3; ++axis) vertex[axis] -= outline.origin[axis];
    whole.AddVertex(vertex.data());
  }
  std::vector<Point> centres;
  for (const RootMesh::Cell& cell : root.cells) {
    mfem::Element* element = whole.NewElement(mfem_geometry(cell.shape));
    element->SetVertices(cell.corners.data());
    element->SetAttribute(1);
    whole.AddElement(element);
    Point& centre = centres.emplace_back();
    for (int corner = 0; corner < element->GetNVertices(); ++corner) {
      for (int axis = 0; axis < 3; ++axis)
        centre[axis] += root.vertices[cell.corners[corner]][axis] / element->GetNVertices();
    }
    if (std::ranges::find(outline.blocks, cell.shape, &CellBlock::shape) == outline.blocks.end()) {
      outline.blocks.push_back({cell.shape, 0, 0});
    }
  }
  whole.FinalizeTopology();
  whole.Finalize(false, false);
  return make_levels(distribute(whole, centres, communicator), std::move(outline), refinements);
}

}  // namespace infem
