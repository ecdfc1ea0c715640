#include "operators/systems/block_assembler.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "form/calculus.hpp"
#include "operators/point_matrix.hpp"
#include "operators/row_exchange.hpp"
#include "operators/systems/mirrors.hpp"

namespace infem {
namespace {

/// The global numbers of some unknowns for each of many cells.
struct UnknownLists {
  std::vector<std::size_t> offsets = {0};
  std::vector<std::int64_t> numbers;

  void add_cells(std::span<const Reach> reaches, const CellSet& cells) {
    CellUnknowns unknowns;
    for (const std::int32_t cell : cells.cells) {
      unknowns.find(reaches, cell);
      numbers.insert(numbers.end(), unknowns.numbers.begin(), unknowns.numbers.end());
      offsets.push_back(numbers.size());
    }
  }

  [[nodiscard]] HostMatrix by_cell(const IndexMap& map) const {
    HostMatrix matrix;
    for (std::size_t cell = 0; cell + 1 < offsets.size(); ++cell) {
      for (std::size_t k = offsets[cell]; k < offsets[cell + 1]; ++k) matrix.add(local_number(map, numbers[k]), 1);
      matrix.end_row();
    }
    return matrix;
  }
};

}  // namespace

void BlockAssembler::Functions::add(const std::string& name, Reach reach) {
  std::ranges::copy(slot_symbols(name, *reach.space), std::back_inserter(slots));
  reaches.push_back(std::move(reach));
}

BlockAssembler::BlockAssembler(const SystemField& rows, const SystemField& columns,
                               const std::vector<Integral>& integrals, const std::vector<FacetIntegral>& facets,
                               FormSpaces spaces)
    : spaces_(std::move(spaces)), functions_{rows.test, columns.trial} {
  Functions test, trial;
  test.add(rows.test, reach_of_carrier(*rows.unknowns));
  trial.add(columns.trial, &rows == &columns ? test.reaches.front() : reach_of_carrier(*columns.unknowns));
  for (const Integral& integral : integrals) add_term(integral, test, trial, std::nullopt);
  for (FacetIntegral facet : facets) {
    facet.density = facet.mirrors->on_side_a(facet.density, facet.face, spaces_);
    const auto on_both_sides = [&](Functions functions, const std::string& field) {
      const std::string image = Mirrors::name_of(field);
      if (!form::depends_on_field(facet.density, image)) return functions;
      functions.add(image, reach_of_images(functions.reaches.front(), facet.mirrors->facets(), facet.face,
                                           spaces_.fields.at(image)->shared_space()));
      return functions;
    };
    const Functions both_tests = on_both_sides(test, rows.test);
    add_term({facet.density, facet.domain, facet.degree}, both_tests, on_both_sides(trial, columns.trial), facet);
  }
  find_sparsity(rows, columns);
}

void BlockAssembler::add_term(const Integral& integral, const Functions& test, const Functions& trial,
                              std::optional<FacetIntegral> facet) {
  Term& term = terms_.emplace_back(GhostedFields({integral}, functions_), std::move(facet));
  for (const auto& cells : integral.domain) {
    const auto [stored, terms] = entrywise_point_matrix(
        spaces_.geometry->pull_back(integral.density, cells->shape, cells->face), trial.slots, test.slots);
    if (terms.empty()) continue;
    const Quadrature rule = make_quadrature(cells->shape, integral.degree, cells->face);
    term.pieces.push_back({{stored, spaces_, cells, rule},
                           {{cells, rule, terms, static_cast<int>(stored.size())}, test.reaches, trial.reaches}});
  }
}

void BlockAssembler::find_sparsity(const SystemField& rows, const SystemField& columns) {
  UnknownLists row_lists, column_lists;
  for (const Term& term : terms_) {
    for (const auto& [coefficients, matrices] : term.pieces) {
      row_lists.add_cells(matrices.test(), *matrices.part().cells);
      column_lists.add_cells(matrices.trial(), *matrices.part().cells);
    }
  }
  const auto axis_of = [](const SystemField& field, std::vector<std::int64_t> numbers) {
    Axis axis{map_with_ghosts(field.unknowns->layout()->map(), std::move(numbers)), field.is_fixed};
    axis.is_fixed.resize(axis.map->stored());
    axis.map->update_ghosts(axis.is_fixed);
    return axis;
  };
  const bool is_square = &rows == &columns;
  std::vector<std::int64_t> reached = row_lists.numbers;
  if (is_square) reached.insert(reached.end(), column_lists.numbers.begin(), column_lists.numbers.end());
  rows_ = axis_of(rows, std::move(reached));
  columns_ = is_square ? rows_ : axis_of(columns, column_lists.numbers);

  const HostMatrix cells_of_row = row_lists.by_cell(*rows_.map).local_transpose(rows_.map->stored());
  const HostMatrix columns_of_cell = column_lists.by_cell(*columns_.map);
  std::vector<std::int32_t> last_row(columns_.map->stored(), -1);
  for (std::int32_t row = 0; row < rows_.map->stored(); ++row) {
    if (is_square) sparsity_.columns.push_back(last_row[row] = row);
    for (std::int32_t k = cells_of_row.offsets[row]; k < cells_of_row.offsets[row + 1]; ++k) {
      const std::int32_t cell = cells_of_row.columns[k];
      for (std::int32_t j = columns_of_cell.offsets[cell]; j < columns_of_cell.offsets[cell + 1]; ++j) {
        const std::int32_t column = columns_of_cell.columns[j];
        if (std::exchange(last_row[column], row) != row) sparsity_.columns.push_back(column);
      }
    }
    std::ranges::sort(sparsity_.columns.begin() + sparsity_.offsets.back(), sparsity_.columns.end(), {},
                      [&](std::int32_t column) { return columns_.map->global_number(column); });
    sparsity_.end_row();
  }
  sparsity_.columns.shrink_to_fit();
}

void BlockAssembler::add_cell(const CellMatrices::Matrix& matrix, std::vector<double>& sums) const {
  thread_local std::vector<std::int32_t> columns;
  columns.clear();
  for (const std::int64_t column : matrix.columns.numbers) columns.push_back(local_number(*columns_.map, column));
  auto value = matrix.values.begin();
  for (const std::int64_t row : matrix.rows.numbers) {
    std::int32_t k = sparsity_.offsets[local_number(*rows_.map, row)];
    for (const std::int32_t column : columns) {
      while (sparsity_.columns[k] != column) ++k;
      sums[k] += *value++;
    }
  }
}

// Threads compute the matrices of a few cells, and one adds them in order, so that no bit depends on the threads.
void BlockAssembler::add_piece(const Piece& piece, const FieldValues& values, std::vector<double>& sums) const {
  const OperatorPattern::Part& part = piece.matrices.part();
  const std::shared_ptr<Device>& device = spaces_.geometry->device();
  const Buffer buffer(device, part.value_count() * sizeof(double));
  const Reals stored{buffer.handle(), part.value_count()};
  piece.coefficients.run(values, 0, stored);
  const std::vector<double> coefficients = download(*device, stored);

  const int most_at_once = piece.matrices.trial().front().space->order > 3 ? 16 : 256;
  std::vector<CellMatrices::Matrix> matrices(std::min(most_at_once, part.cells->size()));
  for (std::int32_t first = 0; first < part.cells->size(); first += most_at_once) {
    const int count = std::min(most_at_once, part.cells->size() - first);
#pragma omp parallel for schedule(static) if (count == most_at_once)
    for (int i = 0; i < count; ++i) piece.matrices.compute(first + i, coefficients, matrices[i]);
    for (int i = 0; i < count; ++i) add_cell(matrices[i], sums);
  }
}

HostMatrix BlockAssembler::assemble(const FieldValues& values) const {
  std::vector<double> sums(sparsity_.columns.size(), 0.0);
  for (const auto& [ghosted, facet, pieces] : terms_) {
    ghosted.update({&values, 1});
    FieldValues both = values;
    std::map<std::string, Vector> images;
    if (facet) images = facet->mirrors->bind(facet->density, facet->face, spaces_, functions_, both);
    for (const Piece& piece : pieces) add_piece(piece, both, sums);
  }
  return sum_into_owned_rows(sparsity_, sums, {*rows_.map, rows_.is_fixed}, {*columns_.map, columns_.is_fixed});
}

}  // namespace infem
