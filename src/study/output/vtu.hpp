#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "model/plots.hpp"
#include "study/output/compressed_array.hpp"

namespace infem {

/// One rank's part of a ParaView file. Each cell is split into linear ones, which every reader and filter handles.
/// Arrays are compressed once, however often the piece is written.
class VtuPiece {
 public:
  explicit VtuPiece(const PlotMesh& mesh);

  /// A vector in the plane gains a zero, since ParaView's vectors have three entries.
  void add_field(const std::string& name, const PlotValues& plot);

  /// Writes a .vtu file, atomically.
  void write(const std::filesystem::path& path) const;
  /// The text of the .pvtu file that joins `pieces`, which have this one's fields.
  [[nodiscard]] std::string index(const std::vector<std::string>& pieces) const;

 private:
  struct Array {
    std::string attributes;
    CompressedArray data;
  };

  int dimension_;
  std::size_t point_count_, cell_count_ = 0;
  std::vector<Array> points_, cells_, fields_, cell_fields_;
};

}  // namespace infem
