#include "operators/systems/cell_unknowns.hpp"

#include <algorithm>
#include <utility>

#include "operators/row_exchange.hpp"

namespace infem {
namespace {

/// `own`, which has a row for each owned entry of `map`, and then the rows of its ghosts. Collective.
GlobalRows with_ghost_rows(GlobalRows own, const IndexMap& map) {
  struct Term {
    std::int64_t column;  // or -1 at the end of a row
    double value;
  };
  std::vector<std::vector<Term>> outgoing(map.communicator().size());
  for (const auto& [rank, begin, count] : map.readers()) {
    for (const std::int32_t row : std::span(map.shared()).subspan(begin, count)) {
      for (std::int32_t k = own.offsets[row]; k < own.offsets[row + 1]; ++k) {
        outgoing[rank].push_back({own.columns[k], own.values[k]});
      }
      outgoing[rank].push_back({-1, 0});
    }
  }
  for (const auto& terms : map.communicator().exchange(outgoing)) {
    for (const auto& [column, value] : terms) {
      if (column < 0) {
        own.offsets.push_back(static_cast<std::int32_t>(own.columns.size()));
        continue;
      }
      own.columns.push_back(column);
      own.values.push_back(value);
    }
  }
  return own;
}

/// Calls visit(entry of the cell, global number, weight).
template <class Visit>
void for_each_weight(std::span<const Reach> reaches, std::int32_t cell, const Visit& visit) {
  int entry = 0;
  for (const auto& [space, rows] : reaches) {
    for (const std::int32_t row : space->cell_dofs[cell]) {
      if (rows) {
        for (std::int32_t k = rows->offsets[row]; k < rows->offsets[row + 1]; ++k) {
          visit(entry, rows->columns[k], rows->values[k]);
        }
      } else {
        visit(entry, space->map->global_number(row), 1.0);
      }
      ++entry;
    }
  }
}

}  // namespace

Reach reach_of_carrier(const FieldUnknowns& field) {
  if (field.is_its_carrier()) return {field.carrier()->shared_space(), nullptr};
  HostMatrix matrix = field.embedding_matrix();
  GlobalRows rows{std::move(matrix.offsets), {}, std::move(matrix.values)};
  rows.columns.reserve(matrix.columns.size());
  for (const std::int32_t column : matrix.columns) rows.columns.push_back(matrix.column_map->global_number(column));
  return {field.carrier()->shared_space(), std::make_shared<GlobalRows>(std::move(rows))};
}

Reach reach_of_images(const Reach& carrier, const Facets& facets, int face, std::shared_ptr<const Space> space) {
  GlobalRows mirror = facets.mirror(*carrier.space, face);
  if (!carrier.rows) return {std::move(space), std::make_shared<GlobalRows>(std::move(mirror))};
  const auto sources = map_with_ghosts(*carrier.space->map, mirror.columns);
  const GlobalRows embedding = with_ghost_rows(*carrier.rows, *sources);
  GlobalRows product;
  for (std::size_t row = 0; row + 1 < mirror.offsets.size(); ++row) {
    for (std::int32_t k = mirror.offsets[row]; k < mirror.offsets[row + 1]; ++k) {
      const std::int32_t source = local_number(*sources, mirror.columns[k]);
      for (std::int32_t j = embedding.offsets[source]; j < embedding.offsets[source + 1]; ++j) {
        product.columns.push_back(embedding.columns[j]);
        product.values.push_back(mirror.values[k] * embedding.values[j]);
      }
    }
    product.offsets.push_back(static_cast<std::int32_t>(product.columns.size()));
  }
  return {std::move(space), std::make_shared<GlobalRows>(std::move(product))};
}

void CellUnknowns::find(std::span<const Reach> reaches, std::int32_t cell) {
  numbers.clear();
  weights.clear();
  for_each_weight(reaches, cell, [&](int, std::int64_t number, double) { numbers.push_back(number); });
  std::ranges::sort(numbers);
  numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
  for_each_weight(reaches, cell, [&](int entry, std::int64_t number, double weight) {
    weights.push_back({entry, static_cast<int>(std::ranges::lower_bound(numbers, number) - numbers.begin()), weight});
  });
}

}  // namespace infem
