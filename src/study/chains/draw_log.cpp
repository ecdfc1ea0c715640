#include "study/chains/draw_log.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <utility>
#include <vector>

#include "base/random.hpp"
#include "infem/errors.hpp"
#include "study/format_bytes.hpp"
#include "study/output/atomic_file.hpp"
#include "study/output/result_folder.hpp"
#include "study/store/hdf5.hpp"

namespace infem {
namespace {

constexpr unsigned half_word = 32;  // a double cannot hold all bits of the checksum

std::uint64_t checksum_after(std::uint64_t checksum, std::span<const double> values) {
  for (const double value : values) checksum = random_key(checksum, std::bit_cast<std::uint64_t>(value));
  return checksum;
}

/// Sets `path`.
int open_temporary(std::filesystem::path& path) {
  const char* folder = std::getenv("TMPDIR");
  path = std::filesystem::path(folder != nullptr && *folder != '\0' ? folder : "/tmp") / "infem-draws-XXXXXX";
  std::string name = path.string();
  const int file = mkostemp(name.data(), O_CLOEXEC);
  if (file < 0) return file;
  unlink(name.c_str());
  path = name;
  return file;
}

}  // namespace

DrawLog::DrawLog(std::filesystem::path path, int chains, std::size_t columns, Mark mark)
    : path_(std::move(path)),
      chains_(chains),
      columns_(columns),
      header_(
          fmt::format("{} {}: doubles, [draw][{} chains][{} columns]\n", format_key, result_format, chains, columns)),
      mark_(mark) {
  if (!path_.empty()) make_folder(path_.parent_path());
  constexpr mode_t for_all = 0666;
  const int flags = O_RDWR | O_CLOEXEC | (mark.draws == 0 ? O_CREAT : 0);
  const int file = path_.empty() ? open_temporary(path_) : open(path_.c_str(), flags, for_all);
  if (file < 0 && errno == ENOENT && mark.draws > 0) refuse();
  if (file < 0) throw_write_error(path_, errno);
  file_ = std::shared_ptr<const int>(new int(file), [](const int* open) {
    close(*open);
    delete open;
  });
  if (mark.draws == 0) {
    write_at(0, std::as_bytes(std::span(header_)));
  } else {
    std::string header(header_.size(), '\0');
    read_at(0, std::as_writable_bytes(std::span(header)));
    std::uint64_t checksum = 0;
    read([&](std::int64_t, std::span<const double> rows) { checksum = checksum_after(checksum, rows); });
    if (header != header_ || checksum != mark.checksum) refuse();
  }
  if (ftruncate(file, place_of(mark.draws)) != 0) throw_write_error(path_, errno);
}

void DrawLog::refuse() const {
  throw InputError(fmt::format(
      "{}: the draws of the chains are damaged, missing or not those of the checkpoint; restore the file from a copy, "
      "or add --overwrite to start the chains again",
      path_.string()));
}

std::vector<double> DrawLog::record() const {
  return {static_cast<double>(chains_), static_cast<double>(columns_), static_cast<double>(mark_.draws),
          static_cast<double>(mark_.checksum >> half_word),
          static_cast<double>(static_cast<std::uint32_t>(mark_.checksum))};
}

DrawLog::Mark DrawLog::mark_in(const std::vector<double>& record) {
  return {static_cast<std::int64_t>(record.at(2)),
          static_cast<std::uint64_t>(record.at(3)) << half_word | static_cast<std::uint64_t>(record.at(4))};
}

void DrawLog::require_whole_beside(const std::filesystem::path& checkpoint) {
  const std::vector<double> record = hdf5::open_file(checkpoint).dataset(record_name).read();
  if (mark_in(record).draws == 0) return;
  const DrawLog checked(beside(checkpoint), static_cast<int>(record[0]), static_cast<std::size_t>(record[1]),
                        mark_in(record));
}

std::int64_t DrawLog::place_of(std::int64_t draw) const {
  return std::ssize(header_) + draw * numbers_of_draw() * static_cast<std::int64_t>(sizeof(double));
}

void DrawLog::require_room(std::int64_t draws, int copies) const {
  std::error_code unknown;
  const auto free = static_cast<double>(std::filesystem::space(path_.parent_path(), unknown).available);
  const double needed =
      static_cast<double>(draws * (1 + copies) - mark_.draws) * static_cast<double>(numbers_of_draw()) * sizeof(double);
  if (unknown || needed <= free) return;
  throw ResourceError(fmt::format(
      "the draws of the chains need {} in {}, which has {} free; keep fewer with a lower mcmc.samples and a higher "
      "mcmc.thin, with fewer probes, or without mcmc.keep_parameter",
      format_bytes(needed), path_.parent_path().string(), format_bytes(free)));
}

void DrawLog::write_at(std::int64_t place, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pwrite(*file_, bytes.data(), bytes.size(), place);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) throw_write_error(path_, done < 0 ? errno : ENOSPC);
    place += done;
    bytes = bytes.subspan(done);
  }
}

void DrawLog::read_at(std::int64_t place, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t done = pread(*file_, bytes.data(), bytes.size(), place);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) refuse();
    place += done;
    bytes = bytes.subspan(done);
  }
}

void DrawLog::append(std::span<const double> rows) {
  const std::int64_t draws = std::ssize(rows) / numbers_of_draw();
  std::vector<double> by_draw;
  by_draw.reserve(rows.size());
  for (std::int64_t draw = 0; draw < draws; ++draw) {
    for (int chain = 0; chain < chains_; ++chain) {
      const std::span<const double> row = rows.subspan((chain * draws + draw) * columns_, columns_);
      by_draw.insert(by_draw.end(), row.begin(), row.end());
    }
  }
  write_at(place_of(mark_.draws), std::as_bytes(std::span(by_draw)));
  mark_ = {mark_.draws + draws, checksum_after(mark_.checksum, by_draw)};
}

void DrawLog::make_durable() const {
  if (fdatasync(*file_) != 0 && errno != EINVAL && errno != ENOTSUP) throw_write_error(path_, errno);
}

void DrawLog::read(const Visit& visit) const {
  const std::int64_t at_a_time = std::max<std::int64_t>(1, block_size / numbers_of_draw());
  std::vector<double> rows;
  for (std::int64_t first = 0; first < mark_.draws; first += at_a_time) {
    rows.resize(std::min(at_a_time, mark_.draws - first) * numbers_of_draw());
    read_at(place_of(first), std::as_writable_bytes(std::span(rows)));
    visit(first, rows);
  }
}

}  // namespace infem
