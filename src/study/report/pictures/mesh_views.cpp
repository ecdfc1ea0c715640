#include "study/report/pictures/mesh_views.hpp"

#include <fmt/format.h>

#include <array>
#include <map>
#include <utility>

#include "mesh/files/point_algebra.hpp"
#include "study/report/draw/html.hpp"

namespace infem::report {
namespace {

constexpr double most_pixels = 360 * 360;  // of all the views of a field
constexpr int profile_pixels = 280;

using Bounds = std::array<Range, 3>;

/// Cuts cells into linear ones, as ParaView's files do, and gives pieces of them to a view.
class Cutter {
 public:
  explicit Cutter(const PlotMesh& plot) : space_(*plot.space), mesh_(*space_.mesh) {
    std::int64_t linear_cells = 0;
    for (const CellBlock& block : mesh_.blocks) {
      const Element& element = Element::of(block.shape, space_.order);
      const mesh_files::ReferenceCell& reference = mesh_files::reference_cell(block.shape);
      Kind& kind = kinds_.emplace_back(block, linear_cells, &reference, element.linear_cells(),
                                       mesh_.shape_values(block.shape, element.nodes()));
      linear_cells += block.count * kind.parts();
      for (int face = 0; face < std::ssize(reference_faces(block.shape)); ++face) {
        kind.face_nodes.push_back(element.nodes_on_face(face));
      }
    }
  }

  /// Each cell that the frame's slice meets, or every cell of a picture of a mesh in the plane.
  void add_cells(View& view, std::optional<double> level) {
    const int depth = view.frame().depth;
    for (std::int32_t cell = 0; cell < mesh_.cell_count(); ++cell) {
      if (level && !extent(cell, depth).holds(*level)) continue;
      const Range x = extent(cell, 0), y = extent(cell, 1), z = mesh_.dimension == 3 ? extent(cell, 2) : Range{0, 0};
      if (!view.may_show({x.lower, y.lower, z.lower}, {x.upper, y.upper, z.upper})) continue;
      for_linear_cells(view, cell, [&](const Kind& kind, std::span<const int> nodes) {
        if (!level) {
          for (const int node : nodes) add_corner(view, node, node, 0);
          return;
        }
        for (const auto& [first, second] : kind.reference->edges) {
          const double from = positions_[nodes[first]][depth], to = positions_[nodes[second]][depth];
          if ((from < *level) != (to < *level))
            add_corner(view, nodes[first], nodes[second], (*level - from) / (to - from));
        }
        order_corners();
      });
    }
  }

  void add_face(View& view, const BoundaryFace& face) {
    for_linear_cells(view, face.cell, [&](const Kind& kind, std::span<const int> nodes) {
      for (const int node : nodes) {
        if (std::ranges::binary_search(kind.face_nodes[face.face], node)) add_corner(view, node, node, 0);
      }
      order_corners();
    });
  }

  /// In the user's coordinates.
  void extend(Bounds& bounds, const BoundaryFace& face) const {
    const Kind& kind = kind_of(face.cell);
    for (const int node : kind.face_nodes[face.face]) {
      const Point position = mesh_.point(face.cell, kind.shape_values[node]);
      for (int axis = 0; axis < 3; ++axis) bounds[axis].add(position[axis]);
    }
  }

 private:
  struct Kind {
    CellBlock block;
    std::int64_t first_linear_cell;
    const mesh_files::ReferenceCell* reference;
    std::vector<int> linear_cells;
    std::vector<std::vector<double>> shape_values;  // at each node
    std::vector<std::vector<int>> face_nodes{};

    [[nodiscard]] std::int64_t parts() const { return std::ssize(linear_cells) / std::ssize(reference->corners); }
  };

  [[nodiscard]] const Kind& kind_of(std::int32_t cell) const {
    return *std::ranges::find_if(kinds_, [&](const Kind& kind) { return cell < kind.block.first + kind.block.count; });
  }

  [[nodiscard]] Range extent(std::int32_t cell, int axis) const {
    Range range;
    for (const std::int32_t node : mesh_.cell_nodes[cell]) range.add(mesh_.nodes[node][axis]);
    const double bulge = mesh_.geometry_order > 1 ? 0.3 * range.length() : 0;
    return {range.lower - bulge, range.upper + bulge};
  }

  /// `add_corners` makes the piece of each.
  template <class AddCorners>
  void for_linear_cells(View& view, std::int32_t cell, const AddCorners& add_corners) {
    const Kind& kind = kind_of(cell);
    points_ = space_.cell_dofs[cell];
    positions_.clear();
    for (const std::vector<double>& values : kind.shape_values) positions_.push_back(mesh_.local_point(cell, values));
    const std::size_t width = kind.reference->corners.size();
    const std::int64_t parts = kind.parts(), first = kind.first_linear_cell + (cell - kind.block.first) * parts;
    for (std::int64_t part = 0; part < parts; ++part) {
      count_ = 0;
      add_corners(kind, std::span(kind.linear_cells).subspan(part * width, width));
      if (count_ < (view.frame().up ? 3U : 2U)) continue;
      view.add_piece(std::span(corners_).first(count_), std::span(projected_).first(count_), first + part,
                     mesh_.cell_ids[cell]);
    }
  }

  void add_corner(const View& view, int from, int to, double share) {
    Point position = positions_[from];
    if (from != to) mesh_files::add_scaled(position, share, mesh_files::difference(positions_[to], positions_[from]));
    corners_[count_] = {points_[from], points_[to], static_cast<float>(share)};
    projected_[count_++] = view.project(position);
  }

  /// By their angle around the centre.
  void order_corners() {
    if (count_ <= 3) return;
    double x = 0, y = 0;
    for (const View::Projected& corner : std::span(projected_).first(count_)) {
      x += corner.x / static_cast<double>(count_);
      y += corner.y / static_cast<double>(count_);
    }
    std::array<double, View::most_corners> angles{};
    for (std::size_t i = 0; i < count_; ++i) {
      angles[i] = std::atan2(projected_[i].y - y, projected_[i].x - x);
      for (std::size_t j = i; j > 0 && angles[j] < angles[j - 1]; --j) {
        std::swap(angles[j], angles[j - 1]);
        std::swap(corners_[j], corners_[j - 1]);
        std::swap(projected_[j], projected_[j - 1]);
      }
    }
  }

  const Space& space_;
  const Mesh& mesh_;
  std::vector<Kind> kinds_;
  std::span<const std::int32_t> points_;  // of the cell at hand
  std::vector<Point> positions_;          // likewise
  std::array<Corner, View::most_corners> corners_{};
  std::array<View::Projected, View::most_corners> projected_{};
  std::size_t count_ = 0;
};

/// The browser smooths a picture as it enlarges it, so a coarse mesh needs few pixels. A ragged outline needs more.
double pixels_for(const PlotMesh& plot, const MeshSource& source, std::size_t views) {
  const double linear_cells = std::pow(source.cell_count(), 2.0 / source.dimension) * std::pow(plot.space->order, 2);
  const double least = source.box() ? 140 * 140 : 230 * 230, share = 1.0 / static_cast<double>(views);
  return std::clamp(2 * linear_cells, least * share, most_pixels * share);
}

/// Along `depth`. In the plane that is 2 for a picture, and else gives a profile.
Frame frame_along(int depth, int dimension, const Bounds& bounds, double pixels) {
  Frame frame;
  frame.depth = depth;
  frame.across = depth == 0 ? 1 : 0;
  frame.horizontal = bounds[frame.across].padded(0);
  frame.width = profile_pixels;
  if (dimension == 2 && depth < 2) return frame;
  frame.up = depth == 2 ? 1 : 2;
  frame.vertical = bounds[*frame.up].padded(0);
  frame.width = static_cast<int>(std::sqrt(pixels / frame.aspect()));
  frame.height = static_cast<int>(std::sqrt(pixels * frame.aspect()));
  return frame;
}

/// Looking from the upper end of axis 2, then from its lower end, then likewise along the axes 1 and 0.
struct Side {
  static constexpr int count = 6;
  int axis, sign;
  explicit Side(int number) : axis(2 - number / 2), sign(number % 2 == 0 ? 1 : -1) {}
};

struct SeenFace {
  BoundaryFace face;
  unsigned sides;  ///< a bit for each from which it is not too foreshortened
  double area;     ///< roughly
};

std::vector<SeenFace> find_sides(const Mesh& mesh, const Faces& faces) {
  std::map<std::pair<Shape, int>, std::vector<Point>> gradients;
  std::vector<SeenFace> seen;
  for (const std::vector<BoundaryFace>* list : {&faces.outer, &faces.inner}) {
    for (const BoundaryFace& face : *list) {
      const Shape shape = mesh.shape(face.cell);
      const ReferenceFace& reference = reference_faces(shape)[face.face];
      std::vector<Point>& slopes = gradients[{shape, face.face}];
      if (slopes.empty()) slopes = Element::of(shape, mesh.geometry_order).gradients(reference.centre());
      const Point normal = mesh_files::tangent(mesh.inverse_jacobian(face.cell, slopes), reference.normal);
      const double length = mesh_files::length(normal);
      SeenFace entry{face, 0, length * std::abs(mesh_files::determinant(mesh.jacobian(face.cell, slopes)))};
      for (int number = 0; number < Side::count; ++number) {
        const Side side(number);
        const double facing = side.sign * normal[side.axis] / length;
        if ((list == &faces.inner ? std::abs(facing) : facing) > 0.21) entry.sides |= 1U << number;
      }
      seen.push_back(entry);
    }
  }
  return seen;
}

/// Again and again the side that shows most of what is still hidden. The odd thresholds keep round-off in the sums
/// over ranks from deciding.
std::vector<int> choose_sides(const std::vector<SeenFace>& faces, const Communicator& communicator) {
  std::array<double, 1U << Side::count> hidden{};
  for (const SeenFace& face : faces) hidden[face.sides] += face.area;
  communicator.sum_in_place(hidden);
  double total = 0;
  for (const double area : hidden) total += area;
  std::vector<int> chosen;
  while (true) {
    int best = -1;
    double most = 0.0317 * total;
    for (int number = 0; number < Side::count; ++number) {
      double area = 0;
      for (unsigned sides = 0; sides < hidden.size(); ++sides) area += (sides >> number & 1U) * hidden[sides];
      if (area <= most * 1.0013) continue;
      best = number;
      most = area;
    }
    if (best < 0) return chosen;
    chosen.push_back(best);
    for (unsigned sides = 0; sides < hidden.size(); ++sides) hidden[sides] *= 1U - (sides >> best & 1U);
  }
}

}  // namespace

std::vector<View> views_of_cells(const PlotMesh& plot, const MeshSource& source, const std::optional<Point>& through) {
  const Mesh& mesh = *plot.space->mesh;
  Bounds bounds;
  for (int axis = 0; axis < 3; ++axis) bounds[axis] = {mesh.lower[axis], mesh.upper[axis]};
  std::vector<int> depths = mesh.dimension == 3 ? std::vector{2, 1, 0} : std::vector{2};
  if (const auto& box = source.box(); box && mesh.dimension == 2 && (box->cells[0] == 1) != (box->cells[1] == 1)) {
    depths = {box->cells[0] == 1 ? 0 : 1};
  }
  const double pixels = pixels_for(plot, source, depths.size());
  Cutter cutter(plot);
  std::vector<View> views;
  for (const int depth : depths) {
    Frame frame = frame_along(depth, mesh.dimension, bounds, pixels);
    std::optional<double> level;
    if (depth < mesh.dimension) {
      const Range& range = bounds[depth];
      frame.level = through ? (*through)[depth] : range.at(0.5);
      frame.caption = fmt::format("at {} = {}", "xyz"[depth], number(*frame.level, 7));
      // Just beside it and inside the mesh, so that it does not run along the faces of cells.
      level = *frame.level - mesh.origin[depth] + (range.share(*frame.level) < 0.75 ? 1e-7 : -1e-7) * range.length();
    }
    View view(std::move(frame), mesh.origin);
    cutter.add_cells(view, level);
    if (view.finish(mesh.communicator)) views.push_back(std::move(view));
  }
  return views;
}

std::vector<View> views_of_faces(const PlotMesh& plot, const MeshSource& source, const Faces& faces) {
  const Mesh& mesh = *plot.space->mesh;
  const std::vector<SeenFace> seen = find_sides(mesh, faces);
  const std::vector<int> sides = choose_sides(seen, mesh.communicator);
  Cutter cutter(plot);
  std::vector<View> views;
  for (const int number : sides) {
    const Side side(number);
    const auto is_seen = [&](const SeenFace& face) { return (face.sides >> number & 1U) != 0; };
    Bounds bounds;
    for (const SeenFace& face : seen) {
      if (is_seen(face)) cutter.extend(bounds, face.face);
    }
    for (Range& range : bounds) range = {mesh.communicator.min(range.lower), mesh.communicator.max(range.upper)};
    Frame frame = frame_along(side.axis, mesh.dimension, bounds, pixels_for(plot, source, sides.size()));
    const Range& depths = bounds[side.axis];
    frame.caption = depths.length() <= 1e-9 * frame.horizontal.length()
                        ? fmt::format("on {} = {}", "xyz"[side.axis], report::number(depths.upper, 7))
                        : fmt::format("from {}{}", side.sign > 0 ? "+" : "−", "xyz"[side.axis]);
    View view(std::move(frame), mesh.origin, side.sign);
    for (const SeenFace& face : seen) {
      if (is_seen(face)) cutter.add_face(view, face.face);
    }
    if (view.finish(mesh.communicator)) views.push_back(std::move(view));
  }
  return views;
}

}  // namespace infem::report
