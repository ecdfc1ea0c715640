#include "operators/domain.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace infem {

Domain cell_domain(const Mesh& mesh) {
  Domain domain;
  for (const CellBlock& block : mesh.blocks) {
    if (block.count == 0) continue;
    std::vector<std::int32_t> cells(block.count);
    std::iota(cells.begin(), cells.end(), block.first);
    domain.push_back(std::make_shared<CellSet>(block.shape, whole_cell, std::move(cells)));
  }
  return domain;
}

Domain cell_domain(const Mesh& mesh, std::span<const std::int32_t> cells) {
  Domain domain;
  for (const CellBlock& block : mesh.blocks) {
    std::vector<std::int32_t> own(std::ranges::lower_bound(cells, block.first),
                                  std::ranges::lower_bound(cells, block.first + block.count));
    if (!own.empty()) domain.push_back(std::make_shared<CellSet>(block.shape, whole_cell, std::move(own)));
  }
  return domain;
}

Domain face_domain(const Mesh& mesh, std::span<const BoundaryFace> faces) {
  std::map<std::pair<Shape, int>, std::vector<std::int32_t>> sets;
  for (const BoundaryFace& face : faces) sets[{mesh.shape(face.cell), face.face}].push_back(face.cell);
  Domain domain;
  for (auto& [kind, cells] : sets) {
    std::ranges::sort(cells);
    domain.push_back(std::make_shared<CellSet>(kind.first, kind.second, std::move(cells)));
  }
  return domain;
}

}  // namespace infem
