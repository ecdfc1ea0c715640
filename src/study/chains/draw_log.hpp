#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace infem {

/// The rows that the chains have kept, in a file that only grows, so that a checkpoint need not copy them. Writes throw
/// as an AtomicFile does. It makes no MPI call.
class DrawLog {
 public:
  /// How far the file had got at a checkpoint.
  struct Mark {
    std::int64_t draws = 0;  ///< of each chain
    std::uint64_t checksum = 0;
  };
  /// Gets the number of its first draw, and [draw][chain][column].
  using Visit = std::function<void(std::int64_t first, std::span<const double> rows)>;

  /// How many numbers are held at a time, unless one draw of all chains has more.
  static constexpr std::int64_t block_size = 32768;

  /// Drops what is beyond the `mark`. Throws InputError if what is before it is not as it was written. Without a `path`
  /// the file is in the temporary folder, and goes when this does.
  DrawLog(std::filesystem::path path, int chains, std::size_t columns, Mark mark);

  [[nodiscard]] int chains() const { return chains_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] const Mark& mark() const { return mark_; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// What a checkpoint keeps of the file, under `record_name`: the chains, the columns and the mark.
  [[nodiscard]] std::vector<double> record() const;
  static constexpr const char* record_name = "draws";
  [[nodiscard]] static Mark mark_in(const std::vector<double>& record);
  [[nodiscard]] static std::filesystem::path beside(std::filesystem::path checkpoint) {
    return checkpoint.replace_extension(".draws");
  }
  /// Throws InputError unless the draws that a checkpoint's file refers to are as they were written.
  static void require_whole_beside(const std::filesystem::path& checkpoint);

  /// Throws ResourceError unless the disk takes so many draws in all, and `copies` of them besides.
  void require_room(std::int64_t draws, int copies) const;
  /// From [chain][draw][column].
  void append(std::span<const double> rows);
  /// After this, the mark holds even if the machine fails.
  void make_durable() const;
  void read(const Visit& visit) const;

 private:
  [[nodiscard]] std::int64_t numbers_of_draw() const { return chains_ * static_cast<std::int64_t>(columns_); }
  [[nodiscard]] std::int64_t place_of(std::int64_t draw) const;
  void write_at(std::int64_t place, std::span<const std::byte> bytes) const;
  void read_at(std::int64_t place, std::span<std::byte> bytes) const;
  [[noreturn]] void refuse() const;

  std::filesystem::path path_;
  int chains_;
  std::size_t columns_;
  std::string header_;
  std::shared_ptr<const int> file_;
  Mark mark_;
};

}  // namespace infem
