#include "study/store/stage_file.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <cerrno>
#include <charconv>
#include <fstream>
#include <utility>

#include "infem/errors.hpp"
#include "study/output/atomic_file.hpp"
#include "study/store/resume_rules.hpp"
#include "study/version.hpp"

namespace infem {
namespace {

constexpr std::size_t stage_header_bytes = 512;
// Every later format starts the same way, so that this release can tell what it is.
constexpr std::string_view stage_header_start = "infem stored stage\ninfem_format ";

/// Of all that follows the header.
struct StageContent {
  std::uint64_t bytes = 0;
  unsigned long checksum = 0;

  [[nodiscard]] std::string identity() const { return fmt::format("{:08x}-{}", checksum, bytes); }
  [[nodiscard]] std::string header() const {
    std::string text =
        fmt::format("{}{}\nbytes {}\ncrc32 {:08x}\n", stage_header_start, stored_format, bytes, checksum);
    text.resize(stage_header_bytes, '\0');
    return text;
  }
};

StageContent measure_content(std::istream& stream) {
  StageContent content;
  std::string piece(std::size_t{1} << 18U, '\0');
  stream.seekg(stage_header_bytes);
  while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    content.checksum = crc32(content.checksum, reinterpret_cast<const Bytef*>(piece.data()), stream.gcount());
    content.bytes += stream.gcount();
  }
  return content;
}

/// 0 unless the header has `key` and then a number.
std::uint64_t number_after(std::string_view header, std::string_view key) {
  std::uint64_t number = 0;
  if (const std::size_t at = header.find(key); at != std::string_view::npos) {
    std::from_chars(header.data() + at + key.size(), header.data() + header.size(), number);
  }
  return number;
}

}  // namespace

std::filesystem::path stored_folder(const std::filesystem::path& results) { return results / "stored"; }

std::filesystem::path stage_path(const std::filesystem::path& results, const std::string& stage) {
  return stored_folder(results) / (stage + ".h5");
}

StageFile check_stage_file(const std::filesystem::path& path, const std::string& remedy) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw InputError(fmt::format("there is no file {}; no run has stored that stage in this folder", path.string()));
  }
  const auto fail = [&](const std::string& fault) {
    throw InputError(fmt::format("{} {}; {}", path.string(), fault, remedy));
  };
  if (!std::filesystem::is_regular_file(path, error)) fail("is not a file that can be read");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail("cannot be opened, so check its permissions");
  std::string header(stage_header_bytes, '\0');
  stream.read(header.data(), std::ssize(header));
  if (!header.starts_with(stage_header_start)) fail("is damaged, or was not written by infem");
  if (const std::uint64_t format = number_after(header, stage_header_start); format > stored_format) {
    fail(fmt::format("has format {}, which needs a newer infem than {}, whose format is {}", format, version(),
                     stored_format));
  }
  const StageContent content = measure_content(stream);
  if (const std::uint64_t expected = number_after(header, "\nbytes "); content.bytes < expected) {
    fail(fmt::format("is damaged: its last {} bytes are missing", expected - content.bytes));
  }
  if (header != content.header()) fail("is damaged: its checksum does not match");

  const hdf5::Group root = hdf5::open_file(path);
  StageLabel label{root.text("stage"), fingerprint_from(root.text("settings")), root.text("stage_settings"),
                   root.text("basis")};
  if (label.stage != path.stem()) fail(fmt::format("holds the stage {}", label.stage));
  return {path, std::move(label), content.identity()};
}

NewStageFile::NewStageFile(const std::filesystem::path& path, StageLabel label)
    : written_{path, std::move(label), {}}, file_(path, stage_header_bytes) {
  const StageLabel& own = written_.label;
  const hdf5::Group top = root();
  top.set_number("infem_format", stored_format, hdf5::Type::int64);
  top.set_text("infem_version", std::string(version()));
  top.set_text("stage", own.stage);
  top.set_text("fingerprint", short_digest(to_lines(problem_part(own.settings))));
  top.set_text("settings", to_lines(own.settings));
  top.set_text("stage_settings", own.stage_settings);
  top.set_text("basis", own.basis);
}

StageFile NewStageFile::commit() {
  std::fstream stream(file_.close(), std::ios::binary | std::ios::in | std::ios::out);
  const StageContent content = measure_content(stream);
  const bool was_read = stream.eof() && !stream.bad();
  stream.clear();
  stream.seekp(0) << content.header();
  stream.close();
  if (!was_read || !stream) throw_write_error(written_.path, errno != 0 ? errno : EIO);
  file_.commit();
  written_.identity = content.identity();
  return written_;
}

}  // namespace infem
