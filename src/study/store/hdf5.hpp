#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

// As much of HDF5 as results need, in files that netCDF-4 reads too. It is for one thread and makes no MPI call.
// A failed write throws as an AtomicFile does, and a failed read throws InputError.
namespace infem::hdf5 {

using Shape = std::vector<std::uint64_t>;

/// In the file. In memory all numbers are doubles.
enum class Type : std::uint8_t { float64, int64, int8 };

/// Copies share it.
class Object {
 public:
  void set_number(const std::string& attribute, double value, Type type = Type::float64) const;
  void set_text(const std::string& attribute, const std::string& value) const;
  [[nodiscard]] double number(const std::string& attribute) const;
  [[nodiscard]] std::string text(const std::string& attribute) const;
  /// In the order in which they were set.
  [[nodiscard]] std::vector<std::string> attributes() const;

  struct Handle;
  explicit Object(std::shared_ptr<Handle> handle) : handle_(std::move(handle)) {}

 protected:
  std::shared_ptr<Handle> handle_;  // NOLINT(*-non-private-member-variables-in-classes)
};

class Dataset : public Object {
 public:
  using Object::Object;

  [[nodiscard]] Shape shape() const;
  /// Of one that was made with a `chunk`.
  void resize(const Shape& shape) const;
  /// The block of `count` entries along each axis from `start` on, last axis fastest.
  void write(const Shape& start, const Shape& count, std::span<const double> values) const;
  [[nodiscard]] std::vector<double> read(const Shape& start, const Shape& count) const;
  [[nodiscard]] std::vector<double> read() const;

  /// Makes this the coordinates of a netCDF dimension. `name` must be its own.
  void make_dimension(const std::string& name) const;
  void attach_dimension(unsigned axis, const Dataset& dimension) const;
};

/// A name may be a path, and missing groups on it are made.
class Group : public Object {
 public:
  using Object::Object;

  [[nodiscard]] bool has(const std::string& name) const;
  [[nodiscard]] Group group(const std::string& name) const;
  [[nodiscard]] Dataset dataset(const std::string& name) const;
  /// The paths of all that lie below it.
  [[nodiscard]] std::vector<std::string> datasets() const;

  // NOLINTBEGIN(modernize-use-nodiscard): the file keeps what they make
  Group add_group(const std::string& name) const;
  /// With a `chunk`, the shape of the pieces in which it is stored, it can grow along every axis.
  Dataset add_dataset(const std::string& name, const Shape& shape, Type type = Type::float64,
                      const Shape& chunk = {}) const;
  Dataset add_array(const std::string& name, std::span<const double> values, Type type = Type::float64) const;
  Dataset add_texts(const std::string& name, const std::vector<std::string>& values) const;
  // NOLINTEND(modernize-use-nodiscard)
};

/// The root of a file, to be read. HDF5 trusts what it reads, so check a file before you open it.
Group open_file(const std::filesystem::path& path);

/// A file that is written beside `path` and replaces it only in `commit`, like an AtomicFile.
class NewFile {
 public:
  /// The first `header_bytes`, a power of two from 512 on or else none, are left to the caller.
  explicit NewFile(std::filesystem::path path, std::uint64_t header_bytes = 0);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  /// Discards what was not committed.
  ~NewFile();

  [[nodiscard]] Group root() const { return Group(root_); }
  /// Closes every object in the file, and returns where that is until `commit`.
  const std::filesystem::path& close();
  void commit();

 private:
  std::filesystem::path path_, partial_path_;
  std::shared_ptr<Object::Handle> root_;
};

}  // namespace infem::hdf5
