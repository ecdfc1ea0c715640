#include "operators/transfer.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "mesh/entry_places.hpp"
#include "operators/cpu/box_interpolation.hpp"

namespace infem {
namespace {

/// The coarse basis at the fine nodes, for every component. `nodes` are in the coarse cell.
std::vector<LocalEntry> cell_interpolation(const Element& coarse, const std::vector<Point>& nodes, int components) {
  const auto count = static_cast<int>(nodes.size());
  std::vector<LocalEntry> entries;
  for (int component = 0; component < components; ++component) {
    for (int row = 0; row < count; ++row) {
      const std::vector<double> values = coarse.values(nodes[row]);
      for (int column = 0; column < coarse.size(); ++column) {
        if (std::abs(values[column]) < 1e-13) continue;
        entries.push_back({component * count + row, component * coarse.size() + column, values[column]});
      }
    }
  }
  return entries;
}

/// Between orders of tensor-product cells, cell by cell: a matrix would cost as much as the smoother.
class OrderTransfer final : public Transfer {
 public:
  OrderTransfer(const FieldSpace& coarse, const FieldSpace& fine, Precision precision) {
    const Space& space = fine.space();
    std::vector<bool> served(space.map->owned(), false);
    for (const auto& cells : cell_domain(fine.mesh())) {
      const Element& element = Element::of(cells->shape, space.order);
      const int width = element.size() * space.components;
      TransferPlan plan{
          fine.restriction(cells), coarse.restriction(cells),
          cell_interpolation(Element::of(cells->shape, coarse.space().order), element.nodes(), space.components),
          std::vector<std::uint16_t>(static_cast<std::size_t>(cells->batch_count()) * width), precision};
      for (std::int32_t i = 0; i < cells->size(); ++i) {
        const auto dofs = space.cell_dofs[cells->cells[i]];
        for (int entry = 0; entry < width; ++entry) {
          if (std::cmp_greater_equal(dofs[entry], served.size()) || served[dofs[entry]]) continue;
          served[dofs[entry]] = true;
          plan.serves[static_cast<std::size_t>(i / batch_size) * width + entry] |= 1U << (i % batch_size);
        }
      }
      kernels_.push_back(fine.kernels().make(std::move(plan)));
    }
  }

  void add_interpolation(std::span<const Vector> coarse, std::span<Vector> fine) const override {
    update_ghosts(coarse);
    for (std::size_t i = 0; i < coarse.size(); ++i) {
      for (const auto& kernel : kernels_) kernel->add_interpolation(coarse[i].with_ghosts(), fine[i].with_ghosts());
    }
  }

  void apply_transpose(std::span<const Vector> fine, std::span<Vector> coarse) const override {
    for (std::size_t i = 0; i < coarse.size(); ++i) {
      if (kernels_.empty()) coarse[i].fill(0);
      for (const auto& kernel : kernels_) {
        kernel->add_transpose(fine[i].with_ghosts(), coarse[i].with_ghosts(), kernel == kernels_.front());
      }
    }
    sum_ghosts(coarse);
  }

 private:
  std::vector<std::unique_ptr<TransferKernel>> kernels_;
};

/// A matrix from the coarse entries and ghosts to the owned fine ones. It serves between meshes, and between orders of
/// simplices, where each entry is in so many cells that a pass over them costs far more.
class MatrixTransfer final : public Transfer {
 public:
  MatrixTransfer(std::unique_ptr<const DeviceRows> matrix, std::unique_ptr<const DeviceRows> transpose)
      : matrix_(std::move(matrix)), transpose_(std::move(transpose)) {}

  MatrixTransfer(const FieldSpace& coarse, const FieldSpace& fine) {
    const HostMatrix matrix = interpolation_matrix(coarse.space(), fine.space());
    matrix_ = DeviceRows::make(fine.device(), matrix);
    transpose_ = DeviceRows::make(fine.device(), matrix.local_transpose(coarse.space().map->stored()));
  }

  void add_interpolation(std::span<const Vector> coarse, std::span<Vector> fine) const override {
    update_ghosts(coarse);
    matrix_->multiply(owned_entries(fine), stored_entries(coarse), 1, {});
  }

  void apply_transpose(std::span<const Vector> fine, std::span<Vector> coarse) const override {
    transpose_->multiply(stored_entries(coarse), owned_entries(fine), 0, {});
    sum_ghosts(coarse);
  }

 private:
  static HostMatrix interpolation_matrix(const Space& coarse, const Space& fine) {
    const Mesh& mesh = *fine.mesh;
    const bool same_mesh = coarse.mesh == fine.mesh;
    std::map<std::pair<Shape, int>, std::vector<std::vector<LocalEntry>>> known_rows;
    const auto rows_of = [&](std::int32_t cell) -> const auto& {
      const int child = same_mesh ? -1 : mesh.child_numbers[cell];
      auto& rows = known_rows[{mesh.shape(cell), child}];
      if (!rows.empty()) return rows;
      const Element& element = fine.element(cell);
      rows.resize(fine.cell_dofs[cell].size());
      std::vector<Point> nodes = element.nodes();
      for (Point& node : nodes) node = same_mesh ? node : mesh.in_parent({cell, node}).reference;
      for (const LocalEntry& entry :
           cell_interpolation(Element::of(element.shape(), coarse.order), nodes, fine.components)) {
        rows[entry.row].push_back(entry);
      }
      return rows;
    };
    const std::vector<EntryPlace> places = entry_places(fine);
    HostMatrix matrix;
    for (std::int32_t dof = 0; dof < fine.map->owned(); ++dof) {
      const auto [cell, component, node] = places[dof];
      const auto columns = coarse.cell_dofs[same_mesh ? cell : mesh.parents[cell]];
      const auto& rows = rows_of(cell);
      for (const LocalEntry& term : rows[component * (rows.size() / fine.components) + node])
        matrix.add(columns[term.column], term.value);
      matrix.end_row();
    }
    return matrix;
  }

  std::unique_ptr<const DeviceRows> matrix_, transpose_;
};

}  // namespace

std::unique_ptr<Transfer> make_transfer(const FieldSpace& coarse, const FieldSpace& fine, Precision precision) {
  if (auto [matrix, transpose] = cpu::make_box_interpolation(coarse, fine); matrix) {
    return make_transfer(std::move(matrix), std::move(transpose));
  }
  if (&coarse.mesh() == &fine.mesh() && fine.mesh().is_tensor_product()) {
    return std::make_unique<OrderTransfer>(coarse, fine, precision);
  }
  return std::make_unique<MatrixTransfer>(coarse, fine);
}

std::unique_ptr<Transfer> make_transfer(std::unique_ptr<const DeviceRows> matrix,
                                        std::unique_ptr<const DeviceRows> transpose) {
  return std::make_unique<MatrixTransfer>(std::move(matrix), std::move(transpose));
}

}  // namespace infem
