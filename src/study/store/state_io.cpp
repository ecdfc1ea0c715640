#include "study/store/state_io.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr std::uint64_t slab_entries = 1U << 18U;

/// What each rank sent, on the first.
template <class T>
std::vector<std::vector<T>> send_to_first(const Communicator& ranks, std::vector<T> own) {
  std::vector<std::vector<T>> outgoing(ranks.size());
  outgoing.front() = std::move(own);
  return ranks.size() == 1 ? std::move(outgoing) : ranks.exchange(outgoing);
}

class FileStateWriter final : public StateWriter {
 public:
  FileStateWriter(const std::optional<NewStageFile>& file, const StoredOrder& order) : file_(file), order_(order) {}

  void array_of_rank(const std::string& name, std::span<const double> values, int owner) override {
    const Communicator& ranks = order_.ranks();
    std::vector<double> moved;
    if (owner != 0) {
      if (ranks.rank() == owner) moved.assign(values.begin(), values.end());
      moved = std::move(send_to_first(ranks, std::move(moved))[owner]);
      values = moved;
    }
    on_first_rank(ranks, [&] { file_->root().add_array(name, values); });
  }

  void vectors(const std::string& name, std::span<const Vector> values) override {
    std::optional<hdf5::Dataset> rows;
    on_first_rank(order_.ranks(), [&] { rows = file_->root().add_dataset(name, {values.size(), order_.size()}); });
    for (std::uint64_t row = 0; row < values.size(); ++row) {
      order_.collect(values[row], [&](std::uint64_t first, std::span<const double> slab) {
        rows->write({row, first}, {1, slab.size()}, slab);
      });
    }
  }

 private:
  const std::optional<NewStageFile>& file_;
  const StoredOrder& order_;
};

class FileState final : public SavedState {
 public:
  FileState(std::filesystem::path path, const StoredOrder& order) : path_(std::move(path)), order_(order) {
    on_first_rank(order.ranks(), [&] { root_ = hdf5::open_file(path_); });
  }

  [[nodiscard]] bool has(const std::string& name) const override {
    return order_.ranks().any(root_ && root_->has(name));
  }

  [[nodiscard]] std::vector<double> array(const std::string& name) const override {
    std::vector<double> values;
    on_first_rank(order_.ranks(), [&] { values = root_->dataset(name).read(); });
    return order_.ranks().gather_all(values);
  }

  [[nodiscard]] std::vector<Vector> vectors(const std::string& name) const override {
    std::optional<hdf5::Dataset> rows;
    std::int64_t count = 0;
    on_first_rank(order_.ranks(), [&] {
      const hdf5::Shape shape = rows.emplace(root_->dataset(name)).shape();
      if (shape.size() != 2 || shape[1] != order_.size()) {
        throw InputError(fmt::format("{}: {} does not hold parameters of {} unknowns, which this problem has",
                                     path_.string(), name, order_.size()));
      }
      count = static_cast<std::int64_t>(shape[0]);
    });
    std::vector<Vector> values(order_.ranks().sum(count));
    for (std::uint64_t row = 0; row < values.size(); ++row) {
      values[row] =
          order_.spread([&](std::uint64_t first, std::uint64_t size) { return rows->read({row, first}, {1, size}); });
    }
    return values;
  }

 private:
  std::filesystem::path path_;
  const StoredOrder& order_;
  std::optional<hdf5::Group> root_;  // on the first rank
};

}  // namespace

void on_first_rank(const Communicator& ranks, const std::function<void()>& work) {
  ranks.agree_on_errors([&] {
    if (ranks.rank() == 0) work();
  });
}

StoredOrder::StoredOrder(const PdeModel& model)
    : layout_(model.prior().mean().layout()), shares_((size() + slab_entries - 1) / slab_entries) {
  const Numbering numbering = model.parameter_numbering();
  for (std::int32_t entry = 0; const std::int64_t place : numbering.places()) {
    Share& share = shares_[place / slab_entries];
    share.entries.push_back(entry++);
    share.places.push_back(static_cast<std::int32_t>(place % slab_entries));
  }
}

std::uint64_t StoredOrder::slab_size(std::size_t slab) const {
  return std::min(slab_entries, size() - slab * slab_entries);
}

void StoredOrder::collect(const Vector& vector,
                          const std::function<void(std::uint64_t, std::span<const double>)>& take) const {
  assert(vector.layout()->map().owned() == layout_->map().owned());
  const std::vector<double> owned = vector.to_host();
  for (std::size_t slab = 0; slab < shares_.size(); ++slab) {
    const Share& share = shares_[slab];
    std::vector<double> own(share.entries.size());
    std::ranges::transform(share.entries, own.begin(), [&](std::int32_t entry) { return owned[entry]; });
    const auto places = send_to_first(ranks(), share.places);
    const auto values = send_to_first(ranks(), std::move(own));
    on_first_rank(ranks(), [&] {
      std::vector<double> whole(slab_size(slab));
      for (std::size_t rank = 0; rank < places.size(); ++rank) {
        for (std::size_t i = 0; i < places[rank].size(); ++i) whole[places[rank][i]] = values[rank][i];
      }
      take(slab * slab_entries, whole);
    });
  }
}

Vector StoredOrder::spread(const std::function<std::vector<double>(std::uint64_t, std::uint64_t)>& give) const {
  std::vector<double> owned(layout_->map().owned());
  for (std::size_t slab = 0; slab < shares_.size(); ++slab) {
    const Share& share = shares_[slab];
    const auto places = send_to_first(ranks(), share.places);
    std::vector<std::vector<double>> values(ranks().size());
    on_first_rank(ranks(), [&] {
      const std::vector<double> whole = give(slab * slab_entries, slab_size(slab));
      for (std::size_t rank = 0; rank < places.size(); ++rank) {
        for (const std::int32_t place : places[rank]) values[rank].push_back(whole[place]);
      }
    });
    if (ranks().size() > 1) values = ranks().exchange(values);
    for (std::size_t i = 0; i < share.entries.size(); ++i) owned[share.entries[i]] = values.front()[i];
  }
  return Vector::from_host(layout_, owned);
}

StageFile write_state(const std::filesystem::path& path, const StageLabel& label, const StoredOrder& order,
                      const Checkpoints::Write& write) {
  std::optional<NewStageFile> file;
  on_first_rank(order.ranks(), [&] { file.emplace(path, label); });
  FileStateWriter writer(file, order);
  write(writer);
  StageFile written;
  on_first_rank(order.ranks(), [&] { written = file->commit(); });
  return written;
}

std::unique_ptr<SavedState> open_state(const std::filesystem::path& path, const StoredOrder& order) {
  return std::make_unique<FileState>(path, order);
}

}  // namespace infem
