#include "study/store/stored_stage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "infem/errors.hpp"
#include "study/input/text_file.hpp"
#include "study/store/resume_rules.hpp"

namespace infem {
namespace {

constexpr const char* remedy_for_reader = "a run with --resume and --overwrite computes that stage again";

}  // namespace

StoredStage::StoredStage(const Setup& setup, const std::filesystem::path& folder, const std::string& stage,
                         const StoredStage* basis)
    : order_(setup.model()) {
  const std::filesystem::path path = stage_path(folder, stage);
  on_first_rank(order_.ranks(), [&] {
    file_ = check_stage_file(path, remedy_for_reader);
    if (const std::string changes = changes_to_problem(file_.label.settings, setup.fingerprint()); !changes.empty()) {
      throw InputError(fmt::format("{} belongs to another problem: {}", path.string(), changes));
    }
    if (basis != nullptr && file_.label.basis != basis->file_.as_basis()) {
      throw InputError(fmt::format("{} was not computed from {}; a run with --resume computes it again", path.string(),
                                   basis->file_.path.string()));
    }
  });
  state_ = open_state(path, order_);
  if (!state_->has("finished")) {
    throw InputError(
        fmt::format("{} holds a checkpoint and no result; a run with --resume goes on from it", path.string()));
  }
}

std::map<std::string, Array> stored_arrays(const std::filesystem::path& folder, const std::string& stage) {
  if (std::ranges::find(stored_stages, stage) == stored_stages.end()) {
    throw InputError(fmt::format("there is no stage {}; those that are stored are {}", excerpt(stage),
                                 fmt::join(stored_stages, ", ")));
  }
  const hdf5::Group root = hdf5::open_file(check_stage_file(stage_path(folder, stage), remedy_for_reader).path);
  std::map<std::string, Array> arrays;
  for (const std::string& name : root.datasets()) {
    const hdf5::Dataset dataset = root.dataset(name);
    const hdf5::Shape shape = dataset.shape();
    arrays[name] = {{shape.begin(), shape.end()}, dataset.read()};
  }
  return arrays;
}

}  // namespace infem
