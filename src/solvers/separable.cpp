#include "solvers/separable.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>
#include <utility>

#include "device/cpu_loops.hpp"

namespace infem {
namespace {

// The work for each unknown grows with this number, and that of multigrid does not.
constexpr std::int64_t most_line_nodes = 400;
// Each transform moves the whole vector among the ranks, where multigrid talks only to neighbours.
constexpr int most_ranks = 32;
// The block of a product that stays in registers.
constexpr std::size_t block_lines = 6, block_outputs = 8;

std::size_t padded(std::size_t size) { return (size + block_outputs - 1) / block_outputs * block_outputs; }

std::int64_t line_node_count(const Space& space, int axis) { return space.mesh->box_cells[axis] * space.order + 1; }

/// The eigenvectors V of one axis's stiffness and boundary terms, with Vᵀ M V = I, and in a last column the
/// eigenvalues.
Eigen::MatrixXd line_modes(const Space& space, int axis, const SeparableTerms& terms) {
  using Table = Eigen::Map<const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>>;
  const int order = space.order;
  const double length = space.mesh->spacing.value()[axis];
  const Quadrature rule = make_quadrature(Shape::quadrilateral, 2 * order);
  const LineTables tables = tabulate_line(Element::of(Shape::quadrilateral, order).line_nodes(), rule.line_points[0]);
  const Eigen::VectorXd roots = Eigen::Map<const Eigen::VectorXd>(rule.line_weights[0].data(), order + 1).cwiseSqrt();
  // A cell's matrices are the squares of these.
  const Eigen::MatrixXd values =
      std::sqrt(length) * roots.asDiagonal() * Table(tables.values.data(), order + 1, order + 1);
  const Eigen::MatrixXd slopes = std::sqrt(terms.stiffness[axis] / length) * roots.asDiagonal() *
                                 Table(tables.slopes.data(), order + 1, order + 1);

  const Eigen::Index size = line_node_count(space, axis), last = size - 1;
  Eigen::MatrixXd mass = Eigen::MatrixXd::Zero(size, size), stiffness = mass;
  for (Eigen::Index first = 0; first < last; first += order) {
    mass.block(first, first, order + 1, order + 1) += values.transpose().lazyProduct(values);
    stiffness.block(first, first, order + 1, order + 1) += slopes.transpose().lazyProduct(slopes);
  }
  stiffness(0, 0) += terms.boundary;
  stiffness(last, last) += terms.boundary;

  Eigen::MatrixXd modes(size, size + 1);
  auto vectors = modes.leftCols(size);
  vectors = Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::MatrixXd>(stiffness, mass).eigenvectors();
  // As sums of squares, the smallest eigenvalues keep the digits that the eigensolver loses.
  modes.col(size) = terms.boundary * (vectors.row(0).cwiseAbs2() + vectors.row(last).cwiseAbs2());
  for (Eigen::Index first = 0; first < last; first += order) {
    modes.col(size) += slopes.lazyProduct(vectors.middleRows(first, order + 1)).colwise().squaredNorm();
  }
  return modes;
}

/// out[line][k] = the sum over i of in[i][line] matrix[i][k], for at most `block_lines` lines from `first` on.
void multiply_block(const double* matrix, std::size_t size, const double* in, std::size_t lines, std::size_t first,
                    std::size_t count, double* out) {
  using Half [[gnu::vector_size(block_outputs * sizeof(double) / 2)]] = double;
  std::array<const double*, block_lines> columns{};
  for (std::size_t line = 0; line < block_lines; ++line) columns[line] = in + first + std::min(line, count - 1);
  for (std::size_t k = 0; k < size; k += block_outputs) {
    Half sums[block_lines][2] = {};  // NOLINT(modernize-avoid-c-arrays): a template drops the vector's attribute
    const double* row = matrix + k;
    for (std::size_t i = 0; i < size * lines; i += lines, row += padded(size)) {
      Half low, high;
      std::memcpy(&low, row, sizeof(Half));
      std::memcpy(&high, row + block_outputs / 2, sizeof(Half));
#pragma GCC unroll 6
      for (std::size_t line = 0; line < block_lines; ++line) {
        sums[line][0] += columns[line][i] * low;
        sums[line][1] += columns[line][i] * high;
      }
    }
#pragma GCC unroll 6
    for (std::size_t line = 0; line < block_lines; ++line) {
      if (line >= count) break;
      const Half low = sums[line][0], high = sums[line][1];
      double* to = out + (first + line) * size + k;
      if (k + block_outputs <= size) {
        std::memcpy(to, &low, sizeof(Half));
        std::memcpy(to + block_outputs / 2, &high, sizeof(Half));
      } else {
        for (std::size_t j = 0; k + j < size; ++j)
          to[j] = (j < block_outputs / 2 ? low : high)[j % (block_outputs / 2)];
      }
    }
  }
}

void multiply_lines(const std::vector<double>& matrix, std::size_t size, Reals in, Reals out) {
  const std::size_t lines = in.size / size, block = block_lines * size;
  // A chunk of the entries takes the blocks that start in it.
  const auto chunk = [&](std::size_t begin, std::size_t end) {
    for (std::size_t first = (begin + block - 1) / block * block_lines; first * size < end; first += block_lines) {
      multiply_block(matrix.data(), size, static_cast<const double*>(in.handle), lines, first,
                     std::min(block_lines, lines - first), static_cast<double*>(out.handle));
    }
  };
  cpu::for_chunks(in.size, chunk, size / 4);
}

/// Of each owned entry, with x fastest.
std::vector<std::int64_t> lattice_numbers(const Space& space) {
  const Mesh& mesh = *space.mesh;
  const std::int64_t row = line_node_count(space, 0), plane = row * line_node_count(space, 1);
  const int nodes = space.order + 1;
  std::vector<std::int64_t> offsets(space.element(0).size()), numbers(space.map->stored());
  for (int i = 0; i < std::ssize(offsets); ++i)
    offsets[i] = i % nodes + i / nodes % nodes * row + i / nodes / nodes * plane;
  for (std::int32_t cell = 0; cell < mesh.cell_count(); ++cell) {
    const auto [x, y, z] = mesh.box_position(cell);
    auto offset = offsets.begin();
    for (const std::int32_t dof : space.cell_dofs[cell])
      numbers[dof] = (x + y * row + z * plane) * space.order + *offset++;
  }
  numbers.resize(space.map->owned());
  return numbers;
}

/// For each owned entry of `target`, the global number of the one entry of `source` whose `numbers` name it.
std::vector<std::int64_t> inverse_numbers(const IndexMap& source, const IndexMap& target,
                                          const std::vector<std::int64_t>& numbers) {
  std::vector<std::vector<std::array<std::int64_t, 2>>> outgoing(source.communicator().size());
  for (std::int32_t i = 0; i < source.owned(); ++i)
    outgoing[target.owner(numbers[i])].push_back({numbers[i], source.first() + i});
  std::vector<std::int64_t> inverse(target.owned());
  for (const auto& pairs : source.communicator().exchange(outgoing)) {
    for (const auto [number, origin] : pairs) inverse[number - target.first()] = origin;
  }
  return inverse;
}

}  // namespace

bool SeparableSolver::suits(const FieldSpace& space) {
  const Mesh& mesh = space.mesh();
  return space.device() == cpu_device() && mesh.communicator.size() <= most_ranks && mesh.spacing &&
         mesh.is_tensor_product() && space.space().components == 1 && space.space().order > 0 &&
         std::ranges::max(mesh.box_cells) * space.space().order < most_line_nodes;
}

SeparableSolver::SeparableSolver(const FieldSpace& space, const SeparableTerms& terms)
    : mass_(terms.mass), axes_(space.mesh().dimension), layout_(space.layout()) {
  const IndexMap& map = layout_->map();
  const Communicator& ranks = map.communicator();
  for (int index = 0; Axis& axis : axes_) {
    const std::int64_t size = line_node_count(space.space(), index), lines = map.global_size() / size;
    // One rank decides, since ranks that round differently could choose different signs.
    Eigen::MatrixXd modes =
        ranks.rank() == 0 ? line_modes(space.space(), index, terms) : Eigen::MatrixXd::Zero(size, size + 1);
    ranks.sum_in_place({modes.data(), static_cast<std::size_t>(modes.size())});
    axis.size = size;
    axis.eigenvalues.assign(modes.col(size).begin(), modes.col(size).end());
    axis.to_nodes = axis.to_modes = std::vector<double>(size * padded(size), 0.0);
    for (std::int64_t node = 0; node < size; ++node) {
      for (std::int64_t mode = 0; mode < size; ++mode) {
        axis.to_nodes[mode * padded(size) + node] = axis.to_modes[node * padded(size) + mode] = modes(node, mode);
      }
    }
    const std::int64_t own_lines = lines * (ranks.rank() + 1) / ranks.size() - lines * ranks.rank() / ranks.size();
    axis.layout = std::make_shared<Layout>(space.device(), std::make_shared<IndexMap>(ranks, own_lines * size));
    ++index;
  }
  for (std::size_t index = 0; ranks.size() > 1 && index < axes_.size(); ++index) {
    Axis& axis = axes_[index];
    const IndexMap& own = axis.layout->map();
    const auto size = static_cast<std::int64_t>(axis.size);
    std::vector<std::int64_t> sources;
    for (std::int64_t place = 0; place < size; ++place) {
      for (std::int64_t line = 0; line < own.owned() / size; ++line) {
        sources.push_back(place * (own.global_size() / size) + own.first() / size + line);
      }
    }
    axis.lines = std::make_unique<Reordering>(*axes_[(index + 1) % axes_.size()].layout, axis.layout, sources);
  }
  const std::vector<std::int64_t> numbers = lattice_numbers(space.space());
  if (ranks.size() == 1 && std::ranges::is_sorted(numbers)) return;
  const std::shared_ptr<const Layout>& lattice = axes_.front().layout;
  to_lattice_ = std::make_unique<Reordering>(*layout_, lattice, inverse_numbers(map, lattice->map(), numbers));
  from_lattice_ = std::make_unique<Reordering>(*lattice, layout_, numbers);
}

Vector SeparableSolver::transform(Vector x, std::vector<double> Axis::* matrix) const {
  for (const Axis& axis : std::views::reverse(axes_)) {
    if (axis.lines) x = axis.lines->apply(x);
    Vector product = Vector::uninitialized(axis.layout);
    multiply_lines(axis.*matrix, axis.size, x.owned(), product.owned());
    x = std::move(product);
  }
  return x;
}

void SeparableSolver::divide_by_eigenvalues(Vector& modes) const {
  const std::vector<double>& along = axes_.front().eigenvalues;
  const std::size_t size = along.size(), first_line = modes.layout()->map().first() / size;
  auto* values = static_cast<double*>(modes.owned().handle);
  cpu::for_chunks(
      modes.owned().size,
      [&](std::size_t begin, std::size_t end) {
        for (std::size_t line = (begin + size - 1) / size; line * size < end; ++line) {
          double across = mass_;
          for (std::size_t rest = first_line + line; const Axis& axis : axes_ | std::views::drop(1)) {
            across += axis.eigenvalues[rest % axis.size];
            rest /= axis.size;
          }
#pragma omp simd
          for (std::size_t i = 0; i < size; ++i) values[line * size + i] /= across + along[i];
        }
      },
      2);
}

Vector SeparableSolver::solve(const Vector& b) const {
  Vector modes = transform(to_lattice_ ? to_lattice_->apply(b) : b, &Axis::to_modes);
  divide_by_eigenvalues(modes);
  const Vector on_lattice = transform(std::move(modes), &Axis::to_nodes);
  if (from_lattice_) return from_lattice_->apply(on_lattice);
  Vector x = Vector::uninitialized(layout_);
  x.assign(1, on_lattice);
  return x;
}

}  // namespace infem
