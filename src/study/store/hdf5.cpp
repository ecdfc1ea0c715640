#include "study/store/hdf5.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hdf5.h>
#include <hdf5_hl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <functional>
#include <numeric>
#include <utility>

#include "infem/errors.hpp"
#include "study/output/atomic_file.hpp"

namespace infem::hdf5 {
namespace {

/// Keeps HDF5 from printing its error stack, and restores what a host program had set.
class Quiet {
 public:
  Quiet() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &data_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    errno = 0;
  }
  Quiet(const Quiet&) = delete;
  Quiet& operator=(const Quiet&) = delete;
  ~Quiet() { H5Eset_auto2(H5E_DEFAULT, printer_, data_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* data_ = nullptr;
};

/// A type, a space, an attribute or a list of properties.
class Id {
 public:
  explicit Id(hid_t id) : id_(id) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Id& operator=(Id&&) = delete;
  ~Id() {
    if (id_ >= 0) H5Idec_ref(id_);
  }
  [[nodiscard]] hid_t get() const { return id_; }

 private:
  hid_t id_;
};

using Extent = std::vector<hsize_t>;

Extent extent_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

std::size_t entries_in(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

Id space_of(const Shape& shape) {
  return Id(H5Screate_simple(static_cast<int>(shape.size()), extent_of(shape).data(), nullptr));
}

hid_t stored_type(Type type) {
  if (type == Type::float64) return H5T_IEEE_F64LE;
  return type == Type::int64 ? H5T_STD_I64LE : H5T_STD_I8LE;
}

Id text_type(std::size_t length) {
  Id type(H5Tcopy(H5T_C_S1));
  H5Tset_size(type.get(), length);
  H5Tset_cset(type.get(), H5T_CSET_UTF8);
  return type;
}

/// netCDF wants the order of creation. Without times, equal contents give equal files.
Id creation_properties(hid_t kind) {
  constexpr unsigned ordered = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Id properties(H5Pcreate(kind));
  H5Pset_attr_creation_order(properties.get(), ordered);
  H5Pset_obj_track_times(properties.get(), false);
  if (kind != H5P_DATASET_CREATE) H5Pset_link_creation_order(properties.get(), ordered);
  return properties;
}

Id link_properties() {
  Id properties(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_create_intermediate_group(properties.get(), 1);
  H5Pset_char_encoding(properties.get(), H5T_CSET_UTF8);
  return properties;
}

Id access_properties() {
  Id properties(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_sec2(properties.get());
  H5Pset_file_locking(properties.get(), false, true);  // cluster file systems often lack locks
  H5Pset_libver_bounds(properties.get(), H5F_LIBVER_V18, H5F_LIBVER_V18);
  // Data then reach the file in the call that writes them, which can report a full disk.
  H5Pset_sieve_buf_size(properties.get(), 0);
  H5Pset_cache(properties.get(), 0, 0, 0, 0);
  return properties;
}

/// A file whose closing fails stays open in HDF5 for ever, with its room on the disk. So one that is given up sends its
/// last writes to memory.
void divert_writes(hid_t file) {
  void* descriptor = nullptr;
  if (H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor) < 0) return;
  const int sink = memfd_create("infem", MFD_CLOEXEC);
  if (sink < 0) return;
  dup3(sink, *static_cast<int*>(descriptor), O_CLOEXEC);
  ::close(sink);
}

}  // namespace

struct Object::Handle {
  Handle(std::filesystem::path file_path, bool writes) : path(std::move(file_path)), is_written(writes) {}
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { close(); }

  /// Returns whether all went well. A file takes its objects with it.
  bool close() {
    if (id < 0) return true;
    const Quiet quiet;
    bool is_whole = true;
    for (const std::weak_ptr<Handle>& member : std::exchange(members, {})) {
      if (const auto open = member.lock()) is_whole = H5Idec_ref(std::exchange(open->id, -1)) >= 0 && is_whole;
    }
    return H5Idec_ref(std::exchange(id, -1)) >= 0 && is_whole;
  }

  template <class Result>
  Result checked(Result result, const std::string& name) const {
    if (result >= 0) return result;
    if (is_written) throw_write_error(path, errno != 0 ? errno : EIO);
    throw InputError(fmt::format("{}: cannot read {}; the file is not as infem wrote it", path.string(), name));
  }

  static std::shared_ptr<Handle> member_of(const std::shared_ptr<Handle>& parent, hid_t id, const std::string& name) {
    auto member = std::make_shared<Handle>(parent->path, parent->is_written);
    member->id = parent->checked(id, name);
    member->file = parent->file ? parent->file : parent;
    std::erase_if(member->file->members, [](const std::weak_ptr<Handle>& old) { return old.expired(); });
    member->file->members.push_back(member);
    return member;
  }

  std::filesystem::path path;
  bool is_written;
  hid_t id = H5I_INVALID_HID;
  std::shared_ptr<Handle> file;                // of a group or a dataset
  std::vector<std::weak_ptr<Handle>> members;  // of a file
};

namespace {

void set_attribute(const Object::Handle& owner, const std::string& name, hid_t stored, hid_t given, const void* value) {
  if (H5Aexists(owner.id, name.c_str()) > 0) owner.checked(H5Adelete(owner.id, name.c_str()), name);
  const Id scalar(H5Screate(H5S_SCALAR));
  const Id attribute(H5Acreate2(owner.id, name.c_str(), stored, scalar.get(), H5P_DEFAULT, H5P_DEFAULT));
  owner.checked(H5Awrite(attribute.get(), given, value), name);
}

Id open_scalar_attribute(const Object::Handle& owner, const std::string& name) {
  Id attribute(owner.checked(H5Aopen(owner.id, name.c_str(), H5P_DEFAULT), name));
  owner.checked(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute.get())).get()) == 1 ? 0 : -1, name);
  return attribute;
}

Id block_of(const Object::Handle& dataset, const Shape& start, const Shape& count) {
  Id space(H5Dget_space(dataset.id));
  dataset.checked(H5Sget_simple_extent_ndims(space.get()) == std::ssize(count) ? 0 : -1, "an array");
  H5Sselect_hyperslab(space.get(), H5S_SELECT_SET, extent_of(start).data(), nullptr, extent_of(count).data(), nullptr);
  return space;
}

}  // namespace

void Object::set_number(const std::string& attribute, double value, Type type) const {
  const Quiet quiet;
  set_attribute(*handle_, attribute, stored_type(type), H5T_NATIVE_DOUBLE, &value);
}

void Object::set_text(const std::string& attribute, const std::string& value) const {
  const Quiet quiet;
  const Id type = text_type(value.size() + 1);
  set_attribute(*handle_, attribute, type.get(), type.get(), value.c_str());
}

double Object::number(const std::string& attribute) const {
  const Quiet quiet;
  double value = 0;
  handle_->checked(H5Aread(open_scalar_attribute(*handle_, attribute).get(), H5T_NATIVE_DOUBLE, &value), attribute);
  return value;
}

std::string Object::text(const std::string& attribute) const {
  const Quiet quiet;
  const Id opened = open_scalar_attribute(*handle_, attribute);
  std::string value(H5Aget_storage_size(opened.get()) + 1, '\0');
  handle_->checked(H5Aread(opened.get(), text_type(value.size()).get(), value.data()), attribute);
  value.resize(value.find('\0'));
  return value;
}

std::vector<std::string> Object::attributes() const {
  const Quiet quiet;
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
    static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  handle_->checked(H5Aiterate2(handle_->id, H5_INDEX_CRT_ORDER, H5_ITER_INC, nullptr, add, &names), "attributes");
  return names;
}

Shape Dataset::shape() const {
  const Quiet quiet;
  const Id space(H5Dget_space(handle_->id));
  Extent extent(handle_->checked(H5Sget_simple_extent_ndims(space.get()), "an array"));
  H5Sget_simple_extent_dims(space.get(), extent.data(), nullptr);
  return {extent.begin(), extent.end()};
}

void Dataset::resize(const Shape& shape) const {
  const Quiet quiet;
  handle_->checked(H5Dset_extent(handle_->id, extent_of(shape).data()), "an array");
}

void Dataset::write(const Shape& start, const Shape& count, std::span<const double> values) const {
  assert(values.size() == entries_in(count) && start.size() == count.size());
  if (values.empty()) return;
  const Quiet quiet;
  handle_->checked(H5Dwrite(handle_->id, H5T_NATIVE_DOUBLE, space_of(count).get(),
                            block_of(*handle_, start, count).get(), H5P_DEFAULT, values.data()),
                   "an array");
}

std::vector<double> Dataset::read(const Shape& start, const Shape& count) const {
  std::vector<double> values(entries_in(count));
  if (values.empty()) return values;
  const Quiet quiet;
  handle_->checked(H5Dread(handle_->id, H5T_NATIVE_DOUBLE, space_of(count).get(),
                           block_of(*handle_, start, count).get(), H5P_DEFAULT, values.data()),
                   "an array");
  return values;
}

std::vector<double> Dataset::read() const {
  const Shape whole = shape();
  return read(Shape(whole.size(), 0), whole);
}

void Dataset::make_dimension(const std::string& name) const {
  const Quiet quiet;
  handle_->checked(H5DSset_scale(handle_->id, name.c_str()), name);
}

void Dataset::attach_dimension(unsigned axis, const Dataset& dimension) const {
  const Quiet quiet;
  handle_->checked(H5DSattach_scale(handle_->id, dimension.handle_->id, axis), "a dimension");
}

bool Group::has(const std::string& name) const {
  const Quiet quiet;
  return H5Lexists(handle_->id, name.c_str(), H5P_DEFAULT) > 0;
}

Group Group::group(const std::string& name) const {
  const Quiet quiet;
  return Group(Handle::member_of(handle_, H5Gopen2(handle_->id, name.c_str(), H5P_DEFAULT), name));
}

Dataset Group::dataset(const std::string& name) const {
  const Quiet quiet;
  return Dataset(Handle::member_of(handle_, H5Dopen2(handle_->id, name.c_str(), H5P_DEFAULT), name));
}

std::vector<std::string> Group::datasets() const {
  const Quiet quiet;
  std::vector<std::string> names;
  const auto add = [](hid_t, const char* name, const H5O_info2_t* about, void* list) -> herr_t {
    if (about->type == H5O_TYPE_DATASET) static_cast<std::vector<std::string>*>(list)->emplace_back(name);
    return 0;
  };
  handle_->checked(H5Ovisit3(handle_->id, H5_INDEX_NAME, H5_ITER_INC, add, &names, H5O_INFO_BASIC), "its arrays");
  return names;
}

Group Group::add_group(const std::string& name) const {
  const Quiet quiet;
  const Id links = link_properties(), properties = creation_properties(H5P_GROUP_CREATE);
  const hid_t id = H5Gcreate2(handle_->id, name.c_str(), links.get(), properties.get(), H5P_DEFAULT);
  return Group(Handle::member_of(handle_, id, name));
}

Dataset Group::add_dataset(const std::string& name, const Shape& shape, Type type, const Shape& chunk) const {
  const Quiet quiet;
  const Id links = link_properties(), properties = creation_properties(H5P_DATASET_CREATE);
  const int axes = static_cast<int>(shape.size());
  const Extent largest = chunk.empty() ? extent_of(shape) : Extent(axes, H5S_UNLIMITED);
  const Id space(H5Screate_simple(axes, extent_of(shape).data(), largest.data()));
  if (!chunk.empty()) H5Pset_chunk(properties.get(), axes, extent_of(chunk).data());
  const hid_t id =
      H5Dcreate2(handle_->id, name.c_str(), stored_type(type), space.get(), links.get(), properties.get(), H5P_DEFAULT);
  return Dataset(Handle::member_of(handle_, id, name));
}

Dataset Group::add_array(const std::string& name, std::span<const double> values, Type type) const {
  Dataset array = add_dataset(name, {values.size()}, type);
  array.write({0}, {values.size()}, values);
  return array;
}

Dataset Group::add_texts(const std::string& name, const std::vector<std::string>& values) const {
  const Quiet quiet;
  const Id links = link_properties(), properties = creation_properties(H5P_DATASET_CREATE);
  const Id type = text_type(H5T_VARIABLE), space = space_of({values.size()});
  const hid_t id =
      H5Dcreate2(handle_->id, name.c_str(), type.get(), space.get(), links.get(), properties.get(), H5P_DEFAULT);
  Dataset texts(Handle::member_of(handle_, id, name));
  std::vector<const char*> starts(values.size());
  std::ranges::transform(values, starts.begin(), [](const std::string& value) { return value.c_str(); });
  if (!values.empty()) {
    handle_->checked(H5Dwrite(id, type.get(), H5S_ALL, H5S_ALL, H5P_DEFAULT, static_cast<const void*>(starts.data())),
                     name);
  }
  return texts;
}

Group open_file(const std::filesystem::path& path) {
  const Quiet quiet;
  const Id access = access_properties();
  auto file = std::make_shared<Object::Handle>(path, false);
  file->id = file->checked(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get()), "it as HDF5");
  return Group(file);
}

NewFile::NewFile(std::filesystem::path path, std::uint64_t header_bytes)
    : path_(std::move(path)),
      partial_path_(path_.string() + std::string(AtomicFile::partial_suffix)),
      root_(std::make_shared<Object::Handle>(path_, true)) {
  const Quiet quiet;
  const Id access = access_properties(), properties = creation_properties(H5P_FILE_CREATE);
  H5Pset_userblock(properties.get(), header_bytes);
  root_->id = H5Fcreate(partial_path_.c_str(), H5F_ACC_TRUNC, properties.get(), access.get());
  if (root_->id >= 0) return;
  const int error = errno != 0 ? errno : EIO;
  unlink(partial_path_.c_str());
  throw_write_error(path_, error);
}

NewFile::~NewFile() {
  if (const Quiet quiet; root_->id >= 0) divert_writes(root_->id);
  root_->close();
  unlink(partial_path_.c_str());
}

const std::filesystem::path& NewFile::close() {
  if (const Quiet quiet; root_->id >= 0) root_->checked(H5Fflush(root_->id, H5F_SCOPE_LOCAL), "");
  root_->checked(root_->close() ? 0 : -1, "");
  return partial_path_;
}

void NewFile::commit() {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(close().c_str(), "r+be"),
                                                               [](std::FILE* open) { return std::fclose(open); });
  if (!stream || (fsync(fileno(stream.get())) != 0 && errno != EINVAL && errno != ENOTSUP) ||
      std::rename(partial_path_.c_str(), path_.c_str()) != 0) {
    throw_write_error(path_, errno);
  }
}

}  // namespace infem::hdf5
