#include "study/store/store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "base/interruption.hpp"
#include "infem/errors.hpp"
#include "study/chains/draw_log.hpp"
#include "study/output/atomic_file.hpp"
#include "study/store/resume_rules.hpp"
#include "study/store/state_io.hpp"

namespace infem {
namespace {

constexpr double usual_checkpoint_seconds = 60, work_per_checkpoint = 20;

std::string stage_named_by(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  return name.substr(0, name.find('.'));
}

/// Those of a stage are STAGE.h5 and what else it keeps as STAGE.*. Each comes after those that it needs.
std::vector<std::filesystem::path> stored_files(const std::filesystem::path& results) {
  std::vector<std::filesystem::path> paths;
  for (const std::string_view stage : stored_stages) {
    std::error_code ignored;
    const auto first = std::ssize(paths);
    for (const auto& entry : std::filesystem::directory_iterator(stored_folder(results), ignored)) {
      if (stage_named_by(entry.path()) == stage) paths.push_back(entry.path());
    }
    std::partition(paths.begin() + first, paths.end(), [](const auto& path) { return path.extension() != ".h5"; });
  }
  return paths;
}

bool is_partial_file(const std::filesystem::path& path) { return path.string().ends_with(AtomicFile::partial_suffix); }

void require_sound(const api::RunOptions& options) {
  if (!options.checkpoints && (options.resume || options.checkpoint_seconds)) {
    throw InputError(
        fmt::format("{} cannot go with --no-checkpoints", options.resume ? "--resume" : "--checkpoint-seconds"));
  }
  if (const double seconds = options.checkpoint_seconds.value_or(0); !(seconds >= 0)) {
    throw InputError(fmt::format("--checkpoint-seconds is {}, but it must be 0 or more", seconds));
  }
}

}  // namespace

class Store::OfStage final : public Checkpoints {
 public:
  OfStage(Store& store, std::string stage, std::string settings)
      : store_(store), stage_(std::move(stage)), settings_(std::move(settings)) {}

  const SavedState* saved() override {
    if (state_) return state_.get();
    bool fits = false;
    on_first_rank(store_.ranks_, [&] { fits = file_fits(); });
    if (!store_.ranks_.any(fits)) return nullptr;
    store_.used_.insert(stage_);
    if (!store_.saved_.contains(stage_)) store_.read_.insert(stage_);
    state_ = open_state(path(), order());
    return state_.get();
  }

  bool is_due() override {
    const api::RunOptions& options = store_.options_;
    const double interval = options.checkpoint_seconds.value_or(
        std::max(usual_checkpoint_seconds, work_per_checkpoint * store_.last_save_seconds_));
    const bool is_time = options.checkpoints && store_.since_saved_.seconds() >= interval;
    const double urge = store_.ranks_.max(is_interruption_requested() ? 2 : is_time ? 1 : 0);
    stops_ = urge > 1;
    return urge > 0;
  }

  void save(const Write& write) override {
    if (store_.options_.checkpoints) {
      try {
        write_file(write);
      } catch (const std::runtime_error& error) {
        throw CheckpointFailure(error);
      }
    }
    if (!std::exchange(stops_, false)) return;
    cancel_interruption();
    throw Interrupted("interrupted");
  }

 private:
  [[nodiscard]] std::filesystem::path path() const { return stage_path(store_.files_.path(), stage_); }
  const StoredOrder& order() { return order_ ? *order_ : order_.emplace(store_.setup_.model()); }

  [[nodiscard]] bool file_fits() const {
    const auto file = store_.stages_.find(stage_);
    if (file == store_.stages_.end()) return false;
    const StageLabel& label = file->second.label;
    const bool has_basis = label.basis == store_.basis_of(stage_);
    if (has_basis && label.stage_settings == settings_) return true;
    // All else is computed again in a time that the problem bounds.
    if (stage_ != "mcmc" || store_.options_.overwrite) return false;
    throw InputError(fmt::format("{} holds chains that {}; add --overwrite to start them again", path().string(),
                                 has_basis
                                     ? fmt::format("ran with {}, and not with {}", label.stage_settings, settings_)
                                     : "started from another MAP point or other eigenpairs"));
  }

  void write_file(const Write& write) {
    const Stopwatch clock;
    const Traffic before = traffic();
    state_.reset();
    store_.claim();
    store_.stages_[stage_] =
        write_state(path(), {stage_, store_.fingerprint_, settings_, store_.basis_of(stage_)}, order(), write);
    store_.used_.insert(stage_);
    store_.saved_.insert(stage_);
    store_.last_save_seconds_ = clock.seconds();
    store_.since_saved_ = {};
    store_.cost_.seconds += store_.last_save_seconds_;
    for (const auto& [name, count] : Traffic::counts) store_.cost_.traffic.*count += traffic().*count - before.*count;
  }

  Store& store_;
  std::string stage_, settings_;
  std::optional<StoredOrder> order_;
  std::unique_ptr<SavedState> state_;
  bool stops_ = false;
};

Store::Store(ResultFiles& files, Setup& setup, const api::RunOptions& options, Communicator ranks)
    : files_(files), setup_(setup), options_(options), ranks_(std::move(ranks)) {
  ranks_.agree_on_errors([&] { require_sound(options); });
  on_first_rank(ranks_, [&] {
    if (options.checkpoints) fingerprint_ = setup.fingerprint();
    examine_folder();
  });
}

void Store::examine_folder() {
  const std::filesystem::path& folder = files_.path();
  if (std::error_code ignored; options_.checkpoints && exists(stored_folder(folder), ignored)) {
    const AtomicFile never_committed(stored_folder(folder) / "setup.test");
  }
  unwanted_ = stored_files(folder);
  const auto is_stage = [&](const auto& path) { return path == stage_path(folder, stage_named_by(path)); };
  const bool has_stages = std::ranges::any_of(unwanted_, is_stage);
  has_earlier_run_ = has_stages || files_.holds_earlier_results();
  if (has_earlier_run_ && !options_.overwrite && !(options_.resume && has_stages)) {
    throw InputError(fmt::format(
        "{} holds the results of an earlier run{}; give {}--overwrite to replace them, or choose another folder",
        folder.string(), options_.resume ? ", but no checkpoint" : "",
        has_stages && options_.checkpoints ? "--resume to go on with it, or " : ""));
  }
  if (!options_.resume) return;
  if (!has_stages) setup_.log().note(fmt::format("{} holds no checkpoint, so the run starts anew", folder.string()));
  for (const std::filesystem::path& path : unwanted_ | std::views::filter(is_stage)) {
    try {
      stages_[stage_named_by(path)] = examine(path);
    } catch (const InputError& error) {
      if (!options_.overwrite) throw;
      const std::string_view reason = error.what();
      setup_.log().note(fmt::format("{}; it is replaced", reason.substr(0, reason.rfind("; "))));
    }
  }
  std::erase_if(unwanted_,
                [&](const auto& path) { return stages_.contains(stage_named_by(path)) && !is_partial_file(path); });
}

StageFile Store::examine(const std::filesystem::path& path) const {
  StageFile file = check_stage_file(path, "add --overwrite to compute that stage again");
  if (file.label.stage == stage::mcmc) DrawLog::require_whole_beside(path);
  if (const std::string changes = changes_to_problem(file.label.settings, fingerprint_); !changes.empty()) {
    throw InputError(
        fmt::format("{} belongs to another problem: {}; undo that, choose another folder, or give "
                    "--overwrite to start anew",
                    path.string(), changes));
  }
  const std::string changes = changes_that_replace(file.label.stage, file.label.settings, fingerprint_);
  if (changes.empty()) return file;
  throw InputError(
      fmt::format("{} was computed with other settings: {}; undo that, or add --overwrite to replace it "
                  "and keep the stages before it",
                  path.string(), changes));
}

void Store::claim() {
  if (is_claimed_) return;
  files_.remove_earlier_results();
  is_claimed_ = true;
  on_first_rank(ranks_, [&] {
    std::error_code error;
    for (const std::filesystem::path& path : std::views::reverse(unwanted_)) {
      std::filesystem::remove(path, error);
      if (error) throw_write_error(path, error.value());
    }
    if (!options_.checkpoints || stages_.contains(stage::setup)) return;
    // It tells whose results these are, even if no stage gets as far as a checkpoint.
    make_folder(stored_folder(files_.path()));
    NewStageFile file(stage_path(files_.path(), stage::setup), {stage::setup, fingerprint_});
    double offset = 0;
    for (const ParameterSummary& parameter : setup_.problem().parameters) {
      const std::array place{offset, offset += static_cast<double>(parameter.dofs)};
      file.root().add_array("parameters/" + parameter.description.name, place);
    }
    file.commit();
  });
}

std::string Store::basis_of(const std::string& stage) const {
  std::string basis;
  for (const std::string earlier : {stage::map, stage::eigenpairs}) {
    if (earlier == stage) break;
    if (used_.contains(earlier) && ranks_.rank() == 0) basis += stages_.at(earlier).as_basis();
  }
  return basis;
}

void Store::with_checkpoints(const std::string& stage, const std::string& settings,
                             const std::function<void(Checkpoints&)>& work) {
  if (std::ranges::find(stored_stages, stage) == stored_stages.end()) {
    throw std::logic_error("the stage " + stage + " is not among those that are stored");
  }
  if (stage != stage::map) claim();  // the search may still find a fault in the input
  const DeferredInterruptions deferred;
  OfStage checkpoints(*this, stage, settings);
  work(checkpoints);
}

StageStart Store::start_of(const std::string& stage) const {
  if (!read_.contains(stage)) return StageStart::scratch;
  return saved_.contains(stage) ? StageStart::checkpoint : StageStart::result;
}

}  // namespace infem
