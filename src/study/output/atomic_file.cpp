#include "study/output/atomic_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "infem/errors.hpp"

namespace infem {

AtomicFile::AtomicFile(std::filesystem::path path)
    : path_(std::move(path)),
      partial_path_(path_.string() + std::string(partial_suffix)),
      stream_(std::fopen(partial_path_.c_str(), "wbe"), [](std::FILE* stream) { return std::fclose(stream); }) {
  if (!stream_) throw_write_error(path_, errno);
}

AtomicFile::~AtomicFile() {
  std::error_code ignored;
  std::filesystem::remove(partial_path_, ignored);
}

void AtomicFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size()) throw_write_error(path_, errno);
}

void AtomicFile::commit() {
  // A network file system may report a full disk only at fsync or close; some have no fsync.
  if (std::fflush(stream_.get()) != 0 || (fsync(fileno(stream_.get())) != 0 && errno != EINVAL && errno != ENOTSUP) ||
      std::fclose(stream_.release()) != 0 || std::rename(partial_path_.c_str(), path_.c_str()) != 0) {
    throw_write_error(path_, errno);
  }
}

void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

void throw_write_error(const std::filesystem::path& path, int error) {
  const std::string what = fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) {
    throw ResourceError(what + "; make room, or choose another folder for the results");
  }
  throw InputError(what + "; choose another folder for the results");
}

}  // namespace infem
