#include <fmt/format.h>
#include <hdf5.h>

#include <filesystem>

#include "base/files_read.hpp"
#include "mesh/files/limits.hpp"
#include "mesh/files/xdmf_items.hpp"

namespace infem::mesh_files {
namespace {

class Handle {
 public:
  explicit Handle(hid_t id) : id_(id) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    if (valid()) H5Idec_ref(id_);
  }

  [[nodiscard]] bool valid() const { return id_ >= 0; }
  [[nodiscard]] hid_t id() const { return id_; }

 private:
  hid_t id_;
};

/// Keeps HDF5 from printing its error stack, and restores what a host program had set.
class QuietErrors {
 public:
  QuietErrors() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  QuietErrors(const QuietErrors&) = delete;
  QuietErrors& operator=(const QuietErrors&) = delete;
  ~QuietErrors() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

}  // namespace

XdmfItem read_hdf5_dataset(const std::string& path, const std::string& dataset, std::size_t count) {
  const SourceFile source{path, {}};
  const QuietErrors quiet;
  const Handle access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_file_locking(access.id(), false, true);  // cluster file systems often lack locks, and all ranks only read
  const Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.id()));
  if (!file.valid()) source.fail("cannot open this as an HDF5 file; it is truncated, damaged or still being written");
  const auto fail = [&](std::string_view fault) {
    source.fail(fmt::format("data set {} {}", excerpt(dataset), fault));
  };
  const Handle set(H5Dopen2(file.id(), dataset.c_str(), H5P_DEFAULT));
  if (!set.valid()) fail("is missing; the XDMF file belongs to another HDF5 file");
  const Handle space(H5Dget_space(set.id())), type(H5Dget_type(set.id()));
  const hssize_t found = H5Sget_simple_extent_npoints(space.id());
  if (found != static_cast<hssize_t>(count))
    fail(fmt::format("has {} values where the XDMF file states {}", found, count));
  std::error_code ignored;
  const std::uintmax_t stored =
      std::min<std::uintmax_t>(H5Dget_storage_size(set.id()), std::filesystem::file_size(path, ignored));
  if (count / max_deflate_ratio > stored) fail("was never written in full");
  XdmfItem item{std::vector<double>(count), 1, H5Tget_class(type.id()) == H5T_INTEGER};
  if (count > 0 && H5Dread(set.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, item.values.data()) < 0) {
    fail("cannot be read as numbers; it is damaged, or compressed with something other than gzip");
  }
  note_file_read(path, {reinterpret_cast<const char*>(item.values.data()), count * sizeof(double)});
  return item;
}

}  // namespace infem::mesh_files
