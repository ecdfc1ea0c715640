#include "solvers/factors/front_tree.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace infem {
namespace {

using Indices = std::vector<std::int32_t>;
constexpr std::int32_t no_parent = -1;

/// Items sorted into numbered lists, each in the order in which they came.
template <class Item>
class Lists {
 public:
  /// `produce(add)` must call `add(list, item)` for every item, and is called twice.
  Lists(std::size_t count, const auto& produce) : ends_(count + 1, 0) {
    produce([&](std::int32_t list, const Item&) { ++ends_[list + 1]; });
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    items_.resize(ends_.back());
    produce([&](std::int32_t list, const Item& item) { items_[ends_[list]++] = item; });
  }

  [[nodiscard]] std::span<Item> operator[](std::int32_t list) {
    return {items_.data() + (list == 0 ? 0 : ends_[list - 1]), items_.data() + ends_[list]};
  }

 private:
  std::vector<std::size_t> ends_;
  std::vector<Item> items_;
};

/// Calls visit(row, column, index) for the entries that are read, with the rows and columns at their `places`.
void for_read_entries(const Sparsity& sparsity, std::span<const std::int32_t> places, bool symmetric,
                      const auto& visit) {
  for (std::int32_t row = 0; row < sparsity.size(); ++row) {
    for (std::int32_t k = sparsity.offsets[row]; k < sparsity.offsets[row + 1]; ++k) {
      if (!symmetric || sparsity.columns[k] <= row) visit(places[row], places[sparsity.columns[k]], k);
    }
  }
}

/// The columns of the factor, each at first a front of its own.
struct FactorColumns {
  FactorColumns(const Sparsity& sparsity, std::span<const std::int32_t> places, bool symmetric)
      : parents(sparsity.size(), no_parent), sizes(sparsity.size(), 1) {
    Lists<std::int32_t> earlier(sparsity.size(), [&](const auto& add) {
      for_read_entries(sparsity, places, symmetric, [&](std::int32_t row, std::int32_t column, std::int32_t) {
        add(std::max(row, column), std::min(row, column));
      });
    });
    // A row of the factor is filled along the paths from the matrix's entries up the tree.
    Indices last_row(sparsity.size());
    for (std::int32_t row = 0; row < sparsity.size(); ++row) {
      last_row[row] = row;
      for (std::int32_t column : earlier[row]) {
        for (; last_row[column] != row; column = parents[column]) {
          if (parents[column] == no_parent) parents[column] = row;
          last_row[column] = row;
          ++sizes[column];
        }
      }
    }
  }

  Indices parents, sizes;
};

/// For each column, the last of its front. A child joins its parent if that stores few zeros.
Indices merge_fronts(FactorColumns columns) {
  constexpr double free_zeros = 8, share_of_zeros = 0.06;
  const auto count = static_cast<std::int32_t>(columns.parents.size());
  Lists<std::int32_t> children(count, [&](const auto& add) {
    for (std::int32_t column = 0; column < count; ++column) {
      if (columns.parents[column] != no_parent) add(columns.parents[column], column);
    }
  });
  Indices pivots(count, 1), lasts(count);
  std::vector<double> zeros(count, 0);
  Indices& sizes = columns.sizes;
  for (std::int32_t parent = 0; parent < count; ++parent) {
    lasts[parent] = parent;
    std::ranges::sort(children[parent], {}, [&](std::int32_t c) { return std::pair(pivots[c] - sizes[c], c); });
    for (const std::int32_t child : children[parent]) {
      const double width = pivots[parent] + pivots[child], size = sizes[parent] + pivots[child];
      const double added = pivots[child] * (size - sizes[child]), total = zeros[parent] + zeros[child] + added;
      if (added > 0 && total > free_zeros + share_of_zeros * width * (size - width / 2)) continue;
      lasts[child] = parent;
      zeros[parent] = total;
      pivots[parent] += pivots[child];
      sizes[parent] += pivots[child];
    }
  }
  for (std::int32_t column = count; column-- > 0;) lasts[column] = lasts[lasts[column]];
  return lasts;
}

/// Makes the fronts with their pivots and children, and moves each unknown to its final place. Returns their depths.
Indices order_fronts(const FactorColumns& columns, Indices& places, std::vector<FrontTree::Front>& fronts) {
  const auto count = static_cast<std::int32_t>(places.size());
  const Indices lasts = merge_fronts(columns);
  Lists<std::int32_t> members(count, [&](const auto& add) {
    for (std::int32_t column = 0; column < count; ++column) add(lasts[column], column);
  });
  Lists<std::int32_t> children(count + 1, [&](const auto& add) {  // the last list holds the roots
    for (std::int32_t column = 0; column < count; ++column) {
      const std::int32_t parent = columns.parents[column];
      if (lasts[column] == column) add(parent == no_parent ? count : lasts[parent], column);
    }
  });
  Indices moved(count), depths;
  std::int32_t next = 0;
  for (std::vector<std::pair<std::int32_t, std::int32_t>> path{{count, 0}};;) {
    const auto [last, visited] = path.back();
    if (visited < std::ssize(children[last])) {
      ++path.back().second;
      path.emplace_back(children[last][visited], 0);
      continue;
    }
    if (last == count) break;
    for (const std::int32_t column : members[last]) moved[column] = next++;
    fronts.push_back({.pivots = static_cast<std::int32_t>(members[last].size()), .children = visited});
    depths.push_back(static_cast<std::int32_t>(path.size()));
    path.pop_back();
  }
  for (std::int32_t& place : places) place = moved[place];
  return depths;
}

/// Not a multiple of 64, with which the columns would compete for the same few lines of the cache.
std::int32_t stride_for(std::int32_t size) {
  const std::int32_t whole = (size + 7) / 8 * 8;
  return whole % 64 == 0 ? whole + 8 : whole;
}

void find_rows(FrontTree& tree, const Sparsity& sparsity, const Indices& places) {
  struct InColumn {
    std::int32_t row, in_matrix;
    bool is_transposed;
  };
  Lists<InColumn> columns(sparsity.size(), [&](const auto& add) {
    for_read_entries(sparsity, places, tree.sides == 1, [&](std::int32_t row, std::int32_t column, std::int32_t k) {
      add(std::min(row, column), {std::max(row, column), k, tree.sides == 2 && row < column});
    });
  });
  Indices last_front(sparsity.size(), -1), in_front(sparsity.size()), own, waiting;
  for (std::int32_t index = 0, first = 0; index < std::ssize(tree.fronts); first += tree.fronts[index++].pivots) {
    FrontTree::Front& front = tree.fronts[index];
    const auto for_rows_of_children = [&](const auto& visit) {
      for (const std::int32_t child : std::span(waiting).last(front.children)) {
        const FrontTree::Front& below = tree.fronts[child];
        for (std::int32_t i = below.pivots; i < below.size; ++i) visit(below.rows + i);
      }
    };
    const auto include = [&](std::int32_t row) {
      if (std::exchange(last_front[row], index) != index) own.push_back(row);
    };
    own.clear();
    for (std::int32_t column = first; column < first + front.pivots; ++column) {
      include(column);
      for (const InColumn& entry : columns[column]) include(entry.row);
    }
    for_rows_of_children([&](std::size_t at) { include(tree.rows[at]); });
    std::ranges::sort(own);
    front.size = static_cast<std::int32_t>(own.size());
    front.stride = stride_for(front.size);
    front.rows = tree.rows.size();
    tree.rows.insert(tree.rows.end(), own.begin(), own.end());
    tree.rows_in_parent.resize(tree.rows.size());
    for (std::int32_t i = 0; i < front.size; ++i) in_front[own[i]] = i;
    for_rows_of_children([&](std::size_t at) { tree.rows_in_parent[at] = in_front[tree.rows[at]]; });
    for (std::int32_t column = 0; column < front.pivots; ++column) {
      for (const InColumn& entry : columns[first + column]) {
        const std::size_t line = column + (entry.is_transposed ? front.stride : 0);
        tree.entries.push_back({line * front.stride + in_front[entry.row], entry.in_matrix});
      }
    }
    front.entries = tree.entries.size();
    waiting.resize(waiting.size() - front.children);
    waiting.push_back(index);
  }
}

/// Fronts of even and of odd depth have a stack each. So a parent never lies over its children, and nothing is moved.
void place_in_work(FrontTree& tree, const Indices& depths) {
  std::array<std::size_t, 2> tops{}, heights{};
  std::vector<std::size_t> waiting;
  for (std::size_t index = 0; index < tree.fronts.size(); ++index) {
    FrontTree::Front& front = tree.fronts[index];
    const int stack = depths[index] % 2;
    front.in_work = tops[stack];
    tops[stack] += static_cast<std::size_t>(tree.sides) * front.stride * front.stride;
    heights[stack] = std::max(heights[stack], tops[stack]);
    if (front.children > 0) tops[1 - stack] = waiting[waiting.size() - front.children];
    waiting.resize(waiting.size() - front.children);
    if (front.size > front.pivots) {
      waiting.push_back(front.in_work);
    } else {
      tops[stack] = front.in_work;  // a root leaves nothing
    }
  }
  for (std::size_t index = 0; index < tree.fronts.size(); ++index)
    tree.fronts[index].in_work += depths[index] % 2 * heights[0];
  tree.work_size = heights[0] + heights[1];
}

}  // namespace

FrontTree::FrontTree(const Sparsity& sparsity, std::span<const std::int32_t> places, bool symmetric)
    : sides(symmetric ? 1 : 2), unknowns(places.size()) {
  Indices final_places(places.begin(), places.end());
  const Indices depths = order_fronts({sparsity, places, symmetric}, final_places, fronts);
  for (std::int32_t unknown = 0; unknown < sparsity.size(); ++unknown) unknowns[final_places[unknown]] = unknown;
  find_rows(*this, sparsity, final_places);
  place_in_work(*this, depths);
  for (const Front& front : fronts) {
    for (std::int32_t first = 0; first < front.pivots; first += strip_width) {
      strips.push_back({front.rows + first, front.size - first, std::min(strip_width, front.pivots - first)});
      factor_size += static_cast<std::size_t>(strips.back().size) * strips.back().width;
    }
  }
}

}  // namespace infem
