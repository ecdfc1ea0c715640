// From MFEM's partitioned meshes to plain arrays, level by level.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "mesh/files/cell_shape.hpp"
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
  std::map<std::pair<Shape, int>, std::vector<Point>> child_corners;
  std::vector<std::int32_t> bodies;
  std::vector<std::vector<Point>> curved_cells;
};

Level distribute(mfem::Mesh& whole, const std::vector<Point>& centres, const Communicator& communicator) {
  if (whole.GetNE() < communicator.size()) {
    throw InputError(
        fmt::format("the mesh has {} cell{}, too few for {} ranks; use fewer ranks or a finer mesh. What counts is its "
                    "coarsest level, before mesh.refine and after any coarsen",
                    whole.GetNE(), whole.GetNE() == 1 ? "" : "s", communicator.size()));
  }
  const std::vector<int> parts = bisect(centres, communicator.size());
  Level root;
  root.mesh = std::make_unique<mfem::ParMesh>(communicator.handle(), whole, parts.data());
  for (std::size_t cell = 0; cell < parts.size(); ++cell) {
    if (parts[cell] == communicator.rank()) root.ids.push_back(cell);
  }
  return root;
}

/// `corners` is MFEM's [axis][corner].
std::vector<Point> corners_in_parent(Shape shape, const mfem::DenseMatrix& corners) {
  std::vector<Point> points;
  for (const int corner : Element::of(shape, 1).mfem_numbers()) {
    Point& point = points.emplace_back();
    for (int axis = 0; axis < dimension_of(shape); ++axis) point[axis] = corners(axis, corner);
  }
  return points;
}

/// The parent's shape functions at the nodes of a child with these `corners` in the parent.
std::vector<std::vector<double>> child_shape_values(const Mesh& mesh, Shape shape, const std::vector<Point>& corners) {
  std::vector<Point> places;
  for (const Point& node : Element::of(shape, mesh.geometry_order).nodes()) {
    places.push_back(mesh_files::position_at(Element::of(shape, 1).values(node), corners));
  }
  return mesh.shape_values(shape, places);
}

Level refine(const Mesh& coarse) {
  const Mesh::Topology& topology = *coarse.topology;
  if (static_cast<std::int64_t>(coarse.cell_count()) << coarse.dimension > max_cells_on_a_rank) {
    throw ResourceError("one rank would hold more than 134 million cells; use more ranks");
  }
  std::vector<int> cells(topology.elements.size());
  for (std::size_t cell = 0; cell < cells.size(); ++cell) cells[topology.elements[cell]] = static_cast<int>(cell);
  Level fine;
  fine.mesh = std::make_unique<mfem::ParMesh>(*topology.mesh);
  fine.mesh->UniformRefinement();
  const mfem::CoarseFineTransformations& transforms = fine.mesh->GetRefinementTransforms();
  std::vector<std::uint8_t> children_seen(cells.size(), 0);
  std::map<std::pair<Shape, unsigned>, std::vector<std::vector<double>>> shape_values;
  for (int element = 0; element < fine.mesh->GetNE(); ++element) {
    const mfem::Embedding& embedding = transforms.embeddings[element];
    const int parent = cells[embedding.parent];
    const Shape shape = coarse.shape(parent);
    const auto& corners = transforms.point_matrices[mfem_geometry(shape)];
    unsigned child = children_seen[parent]++;
    if (is_tensor_product(shape)) {
      child = 0;
      for (int axis = 0; axis < coarse.dimension; ++axis)
        child |= (corners(axis, 0, embedding.matrix) > 0 ? 1U : 0U) << axis;
    }
    fine.parents.push_back(parent);
    const auto number = static_cast<std::uint8_t>(is_tensor_product(shape) ? child : embedding.matrix);
    fine.child_numbers.push_back(number);
    std::vector<Point>& in_parent = fine.child_corners[{shape, number}];
    if (in_parent.empty()) in_parent = corners_in_parent(shape, corners(embedding.matrix));
    fine.ids.push_back(coarse.cell_ids[parent] * 8 + child);
    if (coarse.body_count > 1) fine.bodies.push_back(coarse.bodies[parent]);
    if (coarse.geometry_order == 1) continue;
    auto& table = shape_values[{shape, unsigned{embedding.matrix}}];
    if (table.empty()) table = child_shape_values(coarse, shape, in_parent);
    auto& nodes = fine.curved_cells.emplace_back();
    for (const auto& values : table) nodes.push_back(coarse.local_point(parent, values));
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

/// Numbered as the cells first use them, so that a kernel's gathers stay close in memory.
void copy_nodes(const mfem::ParMesh& source, const std::vector<int>& elements, Mesh& mesh) {
  std::vector<std::int32_t> numbers(source.GetNV(), -1);
  mesh.nodes.reserve(numbers.size());
  const auto number_of = [&](int vertex) {
    if (numbers[vertex] >= 0) return numbers[vertex];
    std::copy_n(source.GetVertex(vertex), mesh.dimension, mesh.nodes.emplace_back().begin());
    return numbers[vertex] = static_cast<std::int32_t>(mesh.nodes.size()) - 1;
  };
  for (const CellBlock& block : mesh.blocks) {
    const Element& element = Element::of(block.shape, 1);
    mesh.cell_nodes.add_block(block.count, element.size());
    for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
      const int* vertices = source.GetElement(elements[cell])->GetVertices();
      std::ranges::transform(element.mfem_numbers(), mesh.cell_nodes[cell].begin(),
                             [&](int i) { return number_of(vertices[i]); });
    }
  }
}

/// Each curved cell has nodes of its own.
void copy_curved_nodes(const Level& level, const std::vector<int>& elements, Mesh& mesh) {
  for (const CellBlock& block : mesh.blocks) {
    mesh.cell_nodes.add_block(block.count, Element::of(block.shape, mesh.geometry_order).size());
  }
  for (const int element : elements) {
    mesh.nodes.insert(mesh.nodes.end(), level.curved_cells[element].begin(), level.curved_cells[element].end());
  }
  std::iota(mesh.cell_nodes.entries().begin(), mesh.cell_nodes.entries().end(), 0);
}

/// With MFEM's number of the cell.
BoundaryFace boundary_face(const mfem::Mesh& mesh, int number) {
  int element = 0;
  int place = 0;  // 64 times the number of the face in the element, plus its orientation
  mesh.GetBdrElementAdjacentElement(number, element, place);
  return {element, place / 64, mesh.GetBdrAttribute(number)};
}

void copy_boundary(const mfem::ParMesh& source, const std::vector<int>& elements, Mesh& mesh) {
  std::vector<std::int32_t> cells(elements.size());
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) cells[elements[cell]] = cell;
  for (int i = 0; i < source.GetNBE(); ++i) {
    BoundaryFace& face = mesh.boundary.emplace_back(boundary_face(source, i));
    face.cell = cells[face.cell];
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
    if (mesh.body_count > 1) mesh.bodies.push_back(level.bodies[element]);
    if (!mesh.coarser) continue;
    mesh.parents.push_back(level.parents[element]);
    mesh.child_numbers.push_back(level.child_numbers[element]);
  }
  mesh.child_corners = std::move(level.child_corners);
  if (mesh.geometry_order == 1) {
    copy_nodes(source, order, mesh);
  } else {
    copy_curved_nodes(level, order, mesh);
  }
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

void mark_boundary(const std::vector<BoundaryFace>& marked, mfem::Mesh& whole) {
  const auto place = [](const BoundaryFace& face) { return std::pair(face.cell, face.face); };
  for (int i = 0; i < whole.GetNBE(); ++i) {
    const BoundaryFace face = boundary_face(whole, i);
    const auto found = std::ranges::lower_bound(marked, place(face), {}, place);
    if (found != marked.end() && place(*found) == place(face)) whole.SetBdrAttribute(i, found->attribute);
  }
  whole.SetAttributes();
}

/// Gives the cells of `level`, whose ids are their numbers in `root`, what MFEM does not carry.
void copy_cell_data(const RootMesh& root, Level& level, Mesh& outline) {
  const std::vector<std::int32_t> bodies = find_bodies(root);
  outline.body_count = std::ranges::max(bodies) + 1;
  for (const std::uint64_t cell : level.ids) {
    if (outline.body_count > 1) level.bodies.push_back(bodies[cell]);
    if (root.geometry_order == 1) continue;
    for (Point& node : level.curved_cells.emplace_back(root.curved_cells[cell])) {
      for (int axis = 0; axis < 3; ++axis) node[axis] -= outline.origin[axis];
    }
  }
}

}  // namespace

std::shared_ptr<const Mesh> make_mesh(const Box& box, const Communicator& communicator) {
  Mesh outline(communicator);
  outline.dimension = box.dimension;
  outline.blocks = {{box.dimension == 2 ? Shape::quadrilateral : Shape::hexahedron, 0, 0}};
  outline.face_groups = box_sides(box.dimension);
  outline.box_cells = box.cells;
  int refinements = 0;
  for (auto root = halved(box, communicator.size()); root; root = halved(*root, communicator.size())) {
    outline.box_cells = root->cells;
    ++refinements;
  }
  const auto [nx, ny, nz] = outline.box_cells;
  if (nx * ny * nz > max_cells_on_a_rank) {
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
  outline.geometry_order = root.geometry_order;
  outline.face_groups = root.face_groups;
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
  mark_boundary(root.marked_faces, whole);
  Level level = distribute(whole, centres, communicator);
  whole.Clear();
  copy_cell_data(root, level, outline);
  return make_levels(std::move(level), std::move(outline), refinements);
}

}  // namespace infem
