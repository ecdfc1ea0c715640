#include "mesh/files/piece_joiner.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/random.hpp"
#include "mesh/files/point_algebra.hpp"

namespace infem::mesh_files {
namespace {

/// Copies each array's rows to the rows `destinations` of the array of the same name in `whole`.
void join_arrays(const SourceFile& file, std::vector<RawArray>& whole, const std::vector<RawArray>& piece,
                 std::span<const int> destinations) {
  for (const RawArray& array : piece) {
    const std::size_t width = array.data.components;
    std::vector<double>& values = find_or_add_array(file, whole, array.data.name, array.data.components).data.values;
    for (std::size_t row = 0; row < array.data.values.size() / width; ++row) {
      const std::size_t start = destinations[row] * width;
      if (values.size() < start + width) values.resize(start + width, std::numeric_limits<double>::quiet_NaN());
      std::copy_n(&array.data.values[row * width], width, &values[start]);
    }
  }
}

}  // namespace

std::size_t PieceJoiner::PointHash::operator()(const Point& point) const {
  std::uint64_t hash = 0;
  for (const double coordinate : point) hash = random_key(hash, std::hash<double>()(coordinate));
  return hash;
}

std::vector<int> PieceJoiner::join_nodes(const std::vector<Point>& nodes) {
  std::vector<int> joined(nodes.size());
  if (nodes == whole_.nodes) {  // as for markers; it also keeps the two sides of a crack apart
    std::iota(joined.begin(), joined.end(), 0);
    return joined;
  }
  for (; indexed_nodes_ < whole_.nodes.size(); ++indexed_nodes_) {
    const Point& point = whole_.nodes[indexed_nodes_];
    if (std::isfinite(dot(point, point))) node_at_.emplace(point, indexed_nodes_);  // NaNs would share one bucket
  }
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const auto found = node_at_.find(nodes[node]);
    joined[node] = found == node_at_.end() ? static_cast<int>(whole_.nodes.size()) : found->second;
    if (found == node_at_.end()) whole_.nodes.push_back(nodes[node]);
  }
  return joined;
}

void PieceJoiner::add(const SourceFile& file, RawMesh piece) {
  if (whole_.nodes.empty()) {
    whole_ = std::move(piece);
    return;
  }
  const std::vector<int> nodes = join_nodes(piece.nodes);
  std::vector<int> elements;
  for (int element = 0; element < piece.element_count(); ++element) {
    for (const int node : piece.nodes_of(element)) whole_.connectivity.push_back(nodes[node]);
    elements.push_back(whole_.close_element(*piece.types[element], piece.numbers[element]));
  }
  whole_.check_size(file);
  for (const auto& [key, group] : piece.groups) {
    if (!group.name.empty()) whole_.group(file, key).name = group.name;
    for (const int element : group.elements) whole_.add_to_group(file, key, elements[element]);
  }
  join_arrays(file, whole_.point_data, piece.point_data, nodes);
  join_arrays(file, whole_.element_data, piece.element_data, elements);
  for (const std::string& note : piece.notes) whole_.note(note);
}

}  // namespace infem::mesh_files
