#include "study/store/resume_rules.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <initializer_list>
#include <optional>
#include <set>
#include <vector>

namespace infem {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string_view table_of_key(std::string_view key) { return key.substr(0, key.find_first_of(".[")); }

/// A setting, whose text is empty where it is not given.
struct SettingChange {
  std::string key, earlier, now;

  [[nodiscard]] bool grows() const {
    double before = 0, after = 0;
    const auto read = [](const std::string& text, double& number) {
      return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc();
    };
    return read(earlier, before) && read(now, after) && after > before;
  }

  [[nodiscard]] std::string words() const {
    const std::string name = earlier == "a table" || now == "a table" ? "[" + key + "]" : key;
    if (earlier.empty()) return name + " was not given";
    if (now.empty()) return name + " is no longer given";
    if (earlier.starts_with("file #") && now.starts_with("file #")) return "the content of " + name + " has changed";
    const auto is_digest = [](const std::string& text) { return text.find(" #") != std::string::npos; };
    if (is_digest(earlier) || is_digest(now)) return name + " has changed";
    return fmt::format("{} was {} and is now {}", name, earlier, now);
  }
};

std::string describe_changes(const Fingerprint& earlier, const Fingerprint& now,
                             const std::function<bool(const SettingChange&)>& counts) {
  std::map<std::string, SettingChange> all;
  for (const auto& [key, value] : earlier) all[key] = {key, value, ""};
  for (const auto& [key, value] : now) all[key] = {key, all[key].earlier, value};
  std::vector<std::string> found;
  std::set<std::string_view> whole_tables;
  for (const auto& [key, change] : all) {
    if (change.earlier == change.now || whole_tables.contains(table_of_key(key)) || !counts(change)) continue;
    whole_tables.insert(key);
    found.push_back(change.words());
  }
  constexpr std::ptrdiff_t most = 4;
  const std::ptrdiff_t shown = std::min(std::ssize(found), most), rest = std::ssize(found) - shown;
  return fmt::format("{}{}", fmt::join(found.begin(), found.begin() + shown, "; "),
                     rest > 0 ? fmt::format("; and {} more", rest) : "");
}

}  // namespace

Fingerprint problem_part(Fingerprint settings) {
  std::erase_if(settings, [](const auto& setting) {
    return is_among(table_of_key(setting.first), {"map", "laplace", "predict", "mcmc", "solver", "output"}) ||
           is_among(setting.first, {"time.memory_gib", "time.stored_states"});
  });
  return settings;
}

std::string changes_to_problem(const Fingerprint& earlier, const Fingerprint& now) {
  return describe_changes(problem_part(earlier), problem_part(now), [](const SettingChange&) { return true; });
}

std::string changes_that_replace(std::string_view stage, const Fingerprint& earlier, const Fingerprint& now) {
  if (stage == "setup") return {};
  const bool infers = std::ranges::any_of(
      now, [](const auto& setting) { return is_among(setting.first, {"map", "laplace", "predict", "mcmc"}); });
  const std::string_view own_table = stage == "mcmc" ? "mcmc" : stage == "predictions" ? "predict" : "";
  return describe_changes(earlier, now, [&](const SettingChange& change) {
    const std::string& key = change.key;
    if (!infers && is_among(key, {"map", "laplace", "predict", "mcmc"})) return true;
    if (stage == "map") return false;
    if (key == "map.rel_tolerance") return !change.grows();
    if (key == "laplace") return change.now.empty();
    if (is_among(key, {"laplace.hessian", "laplace.seed"})) return true;
    if (stage == "gaussian_check" && key == "laplace.check_samples") return !change.grows();
    if (own_table.empty() || key == "mcmc.side_by_side") return false;
    const bool is_quantity = table_of_key(key) == "predict" && std::ranges::count(key, '.') > 1 &&
                             key.find(".thresholds") == std::string::npos;
    if (stage == "mcmc" && (is_quantity || key.starts_with("output.probes"))) return true;  // the chains trace these
    if (is_among(key, {"laplace.rank", "laplace.threshold", "laplace.oversampling"})) return true;
    if (key == "mcmc.side_by_side") return false;
    // Chains record the probes and the predictions at each draw.
    const bool is_traced =
        key.starts_with("output.probes") || (table_of_key(key) == "predict" && !key.ends_with("samples"));
    if (stage == "mcmc" && is_traced) return true;
    return table_of_key(key) == own_table && !(key.ends_with("samples") && (change.earlier.empty() || change.grows()));
  });
}

}  // namespace infem
