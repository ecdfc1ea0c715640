#include "operators/cpu/box_interpolation.hpp"

#include <algorithm>
#include <cassert>

#include "operators/cpu/box_lines.hpp"
#include "operators/cpu/tables.hpp"

namespace infem::cpu {
namespace {

/// From the coarse lines to the owned fine ones.
HostMatrix line_weights(const Space& coarse, const BoxLines& coarse_box, const Space& fine, const BoxLines& fine_box) {
  const Mesh& mesh = *fine.mesh;
  const bool same_mesh = coarse.mesh == fine.mesh;
  const int corners = 1 << mesh.dimension;
  std::vector<std::pair<std::int32_t, int>> places(fine_box.stored);  // of each line's start, in one of its cells
  for (const std::int32_t cell : fine_box.rows) {
    const auto dofs = fine.cell_dofs[cell];
    for (int entry = 0; entry < std::ssize(dofs); entry += fine.order + 1)
      places[dofs[entry] / fine_box.size] = {cell, entry};
  }
  HostMatrix matrix;
  for (std::int32_t line = 0; line < fine_box.owned; ++line) {
    const auto [cell, entry] = places[line];
    const Element& element = fine.element(cell);
    const Point& node = element.nodes()[entry % element.size()];
    const int first_corner = entry / element.size() * corners;
    const auto dofs = coarse.cell_dofs[same_mesh ? cell : mesh.parents[cell]].subspan(first_corner);
    for (int corner = 0; corner < corners; corner += 2) {
      double weight = 1;
      for (int axis = 1; axis < mesh.dimension; ++axis) {
        const double place = same_mesh ? node[axis] : 0.5 * (node[axis] + (mesh.child_numbers[cell] >> axis & 1));
        weight *= (corner >> axis & 1) != 0 ? place : 1 - place;
      }
      if (weight > 1e-13) matrix.add(dofs[corner] / coarse_box.size, weight);
    }
    matrix.end_row();
  }
  return matrix;
}

class LineTransfer final : public DeviceRows {
 public:
  LineTransfer(HostMatrix lines, int coarse_size, bool middles_follow, bool transposed)
      : lines_(std::move(lines)), coarse_size_(coarse_size), middles_follow_(middles_follow), transposed_(transposed) {}

  void multiply(std::span<const Reals> ys, std::span<const Reals> xs, [[maybe_unused]] double b,
                [[maybe_unused]] const Sequel& sequel) const override {
    assert(b == (transposed_ ? 0 : 1) && !sequel && xs.front().precision == ys.front().precision);
    xs.front().precision == Precision::float32 ? run<float>(ys, xs) : run<double>(ys, xs);
  }

 private:
  template <class Real>
  void run(std::span<const Reals> ys, std::span<const Reals> xs) const {
    constexpr std::int32_t chunk = 8;
    constexpr std::size_t worth_threads = 8192;
    const auto kernel = transposed_ ? typed_kernels<Real>().restrict_lines : typed_kernels<Real>().interpolate_lines;
#pragma omp parallel if (std::max(xs.front().size, ys.front().size) > worth_threads)
    {
      std::vector<Real> scratch(2 * static_cast<std::size_t>(coarse_size_) * chunk);
      for (std::size_t column = 0; column < xs.size(); ++column) {
        const LineTransferJob<Real> job{lines_.offsets.data(),
                                        lines_.columns.data(),
                                        lines_.values.data(),
                                        coarse_size_,
                                        middles_follow_,
                                        static_cast<const Real*>(xs[column].handle),
                                        static_cast<Real*>(ys[column].handle)};
#pragma omp for schedule(static) nowait
        for (std::int32_t begin = 0; begin < lines_.row_count(); begin += chunk) {
          kernel(job, begin, std::min(begin + chunk, lines_.row_count()), scratch.data());
        }
      }
    }
  }

  HostMatrix lines_;
  int coarse_size_;
  bool middles_follow_, transposed_;
};

}  // namespace

std::pair<std::unique_ptr<const DeviceRows>, std::unique_ptr<const DeviceRows>> make_box_interpolation(
    const FieldSpace& coarse, const FieldSpace& fine) {
  if (coarse.space().order != 1) return {};
  const std::optional<BoxLines> fine_box = BoxLines::of(fine);
  const std::optional<BoxLines> coarse_box = BoxLines::of(coarse);
  if (!fine_box || !coarse_box || fine_box->size != 2 * coarse_box->size - 1) return {};
  const HostMatrix lines = line_weights(coarse.space(), *coarse_box, fine.space(), *fine_box);
  const bool middles_follow = fine.space().order == 2;
  return {std::make_unique<LineTransfer>(lines, coarse_box->size, middles_follow, false),
          std::make_unique<LineTransfer>(lines.local_transpose(coarse_box->stored), coarse_box->size, middles_follow,
                                         true)};
}

}  // namespace infem::cpu
