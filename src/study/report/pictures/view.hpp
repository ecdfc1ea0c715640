#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/plots.hpp"
#include "study/report/draw/axis.hpp"

// Each rank finds the pixels that its own cells cover, and rank 0 receives pixels and never a cell.
namespace infem::report {

/// A look at the mesh along one of its axes.
struct Frame {
  int across = 0;
  std::optional<int> up;       ///< without it, a profile: one row of pixels
  int depth = 2;               ///< the axis that is looked along
  Range horizontal, vertical;  ///< in the user's coordinates
  int width = 1, height = 1;
  std::optional<double> level;  ///< of a slice, along `depth`
  std::string caption;

  /// The height over the width as drawn. A sliver would show nothing.
  [[nodiscard]] double aspect() const { return std::clamp(vertical.length() / horizontal.length(), 0.25, 2.5); }
  [[nodiscard]] bool is_to_scale() const { return aspect() == vertical.length() / horizontal.length(); }
};

/// On the edge between two points of the plot's mesh.
struct Corner {
  std::int32_t from, to;
  float share;
};

/// The pixels of a frame, each as a place in a flat piece of a linear cell.
class View {
 public:
  /// In pixels, whose centres are at whole numbers.
  struct Projected {
    double x, y, depth;
  };
  static constexpr std::size_t most_corners = 12;

  /// Positions are relative to `origin`. Pieces nearest to the end `side` of the depth axis, 1 or -1, hide others.
  View(Frame frame, const Point& origin, int side = 0);

  [[nodiscard]] const Frame& frame() const { return frame_; }
  [[nodiscard]] Projected project(const Point& position) const;
  /// Whether the box between two positions holds the centre of a pixel.
  [[nodiscard]] bool may_show(const Point& lower, const Point& upper) const;
  /// A convex polygon, in order, or the two ends of a segment in a profile. Of equally near ones, the lowest `cell_id`
  /// shows.
  void add_piece(std::span<const Corner> corners, std::span<const Projected> at, std::int64_t linear_cell,
                 std::uint64_t cell_id);
  /// After the last piece. Returns whether any rank had something to show. Collective.
  bool finish(const Communicator& communicator);

  /// A component, or else the magnitude, in rows from the top, on rank 0. Collective.
  [[nodiscard]] std::vector<double> sample(const PlotValues& field, std::optional<int> component,
                                           const Communicator& communicator) const;

 private:
  struct Piece {
    std::int64_t linear_cell;
    std::int32_t first_corner, corner_count;
  };
  /// In the triangle of a piece's centre, its corner `edge` and the next, with the weights of those two.
  struct Hit {
    std::int32_t piece, edge;
    float weight, next_weight;
  };
  struct Claim {
    double depth;
    std::uint64_t cell_id;
    std::int32_t pixel;
    [[nodiscard]] bool hides(const Claim& other) const {
      return depth != other.depth ? depth > other.depth : cell_id < other.cell_id;
    }
  };

  bool try_to_claim(const Claim& claim, const Hit& hit);
  [[nodiscard]] std::vector<double> at_hits(const PlotValues& field, int component) const;

  Frame frame_;
  int side_;
  double left_, top_, x_scale_, y_scale_;
  std::vector<Corner> corners_;
  std::vector<Piece> pieces_;
  std::vector<Hit> hits_;
  std::vector<Claim> claims_;               // of each hit, until `finish`
  std::vector<std::int32_t> hit_of_pixel_;  // of this rank; after `finish`, on rank 0, among those of all ranks
};

}  // namespace infem::report
