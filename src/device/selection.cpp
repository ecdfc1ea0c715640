#include "device/selection.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <string_view>
#include <utility>

#include "device/gpu/card_choice.hpp"
#include "device/gpu/driver_device.hpp"
#include "device/gpu/memory_budget.hpp"
#include "device/gpu/shared_library.hpp"
#include "infem/errors.hpp"

namespace infem {
namespace {

constexpr std::array<std::string_view, 2> gpu_backends = {"cuda", "opencl"};

Discovery discover(std::string_view backend, bool cards_only) {
  return backend == "cuda" ? discover_cuda() : discover_opencl(cards_only);
}

/// The word that `given`, else the environment `variable`, holds; empty if neither does.
std::string read_word(const std::string& given, std::string_view flag, const char* variable) {
  constexpr std::array<std::string_view, 6> words = {"", "cpu", "gpu", "auto", "cuda", "opencl"};
  std::string word = given.empty() ? environment_variable(variable) : given;
  if (std::ranges::find(words, word) != words.end()) return word;
  throw InputError(fmt::format("{} is \"{}\"; it must be cpu, gpu, auto, cuda or opencl",
                               given.empty() ? std::string_view(variable) : flag, word));
}

/// The words for the kernels and for the solves, which one device at most has to serve.
struct Words {
  std::string kernels, solves;
  [[nodiscard]] bool include(std::string_view word) const { return kernels == word || solves == word; }
  [[nodiscard]] bool allow(std::string_view backend) const { return !include(backend == "cuda" ? "opencl" : "cuda"); }
  [[nodiscard]] bool need_card() const { return include("gpu") || !include("opencl"); }
  [[nodiscard]] bool allow_fallback() const { return !include("gpu") && !include("cuda") && !include("opencl"); }
};

Words read_words(const DeviceRequest& request) {
  Words words{read_word(request.device, "--device", "INFEM_DEVICE"),
              read_word(request.solves, "--solves", "INFEM_SOLVES")};
  if (words.kernels.empty()) words.kernels = "cpu";
  if (words.solves.empty()) words.solves = words.kernels;
  if (words.include("cuda") && words.include("opencl")) {
    throw InputError(fmt::format("the kernels are on {} and the solves on {}; put both on one of them, or one on cpu",
                                 words.kernels, words.solves));
  }
  return words;
}

/// Cards with their own memory come first, then built-in ones, then CPUs.
int preference(const Candidate& candidate) {
  if (!candidate.info.is_card) return 0;
  return candidate.shares_host_memory ? 1 : 2;
}

/// The usable devices of the best kind; at least one.
std::vector<Candidate> best_candidates(std::string_view backend, bool cards_only) {
  std::vector<Candidate> usable;
  std::string reasons;
  for (Candidate& candidate : discover(backend, cards_only).candidates) {
    DeviceInfo& info = candidate.info;
    if (cards_only && !info.is_card) info.problem = "it is not a card";
    if (info.problem.empty()) {
      usable.push_back(std::move(candidate));
    } else {
      reasons += fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", info.name, info.problem);
    }
  }
  if (usable.empty()) throw ResourceError(reasons);
  const int best = preference(*std::ranges::max_element(usable, {}, preference));
  std::erase_if(usable, [&](const Candidate& candidate) { return preference(candidate) < best; });
  return usable;
}

/// A line for each device. One without an identity is known only by its place among those that this rank is shown.
std::string card_names(const std::vector<Candidate>& candidates) {
  std::string shown;
  for (const char* variable :
       {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"}) {
    shown += environment_variable(variable) + ';';
  }
  std::ranges::replace(shown, '\n', ' ');
  std::string lines;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const DeviceInfo& info = candidates[i].info;
    lines += info.identity.empty() ? fmt::format("{} {}\n", i, info.is_card ? shown : "") : info.identity + '\n';
  }
  return lines;
}

CardChoice choose_card(const std::vector<Candidate>& candidates, const Communicator& node) {
  const std::string own = card_names(candidates) + '\n';  // an empty line ends a rank's list
  const std::vector<char> all = node.gather_all(std::vector<char>(own.begin(), own.end()));
  std::istringstream lines(std::string(all.begin(), all.end()));
  std::vector<std::vector<std::string>> visible(node.size());
  for (auto& cards : visible) {
    for (std::string line; std::getline(lines, line) && !line.empty();) cards.push_back(line);
  }
  return choose_cards(visible)[node.rank()];
}

struct OpenCard {
  std::shared_ptr<DriverDevice> device;
  std::size_t sharers = 1;
};

/// Every rank uses one back end: the first that works on all.
OpenCard open_card(const Words& words, const Communicator& communicator, Reporter& reporter) {
  std::string reasons;
  for (const std::string_view backend : gpu_backends) {
    if (!words.allow(backend)) continue;
    try {
      std::vector<Candidate> candidates;
      communicator.agree_on_errors([&] { candidates = best_candidates(backend, words.need_card()); });
      const CardChoice choice = choose_card(candidates, communicator.node());
      OpenCard card{nullptr, choice.sharers};
      communicator.agree_on_errors([&] { card.device = DriverDevice::open(candidates[choice.index]); });
      if (!reasons.empty())
        reporter.note(fmt::format("the card runs through {}, since this failed:{}", backend, reasons));
      return card;
    } catch (const ResourceError& error) {
      reasons += fmt::format("\n  {}: {}", backend, error.what());
    }
  }
  throw ResourceError(fmt::format("no usable {}{}:{}", words.need_card() ? "GPU" : "OpenCL device",
                                  communicator.size() > 1 ? " for at least one rank" : "", reasons));
}

void apply_budget(const OpenCard& card, const MemoryBudget& budget, bool reserve, const Communicator& communicator,
                  Reporter& reporter) {
  // By now every context has taken its memory, and no rank reserves any before all have measured.
  std::size_t share = 0;
  communicator.agree_on_errors([&] { share = budget.share(card.device->free_bytes(), card.sharers); });
  if (const auto least = static_cast<std::size_t>(communicator.min(static_cast<double>(share))); least < budget.bytes) {
    const std::string shortage = fmt::format("--device-memory asks for {}, but only {} is free for a rank",
                                             size_in_words(budget.bytes), size_in_words(least));
    if (reserve) throw ResourceError(shortage);
    reporter.warning(shortage + "; that is the budget");
  }
  communicator.agree_on_errors([&] { card.device->set_budget(share, reserve, reporter); });
}

void warn_of_sharing(const OpenCard& card, const Communicator& communicator, Reporter& reporter) {
  const double sharers = communicator.max(card.device->limits().is_card ? static_cast<double>(card.sharers) : 1);
  if (sharers == 1) return;
  reporter.warning(fmt::format(
      "{} ranks share one card, and so its time and its memory; one rank for each card is faster", sharers));
}

BackendInfo describe_backend(std::string_view name) {
  BackendInfo backend{std::string(name), {}, {}, {}};
  try {
    Discovery found = discover(name, false);
    backend.version = found.version;
    for (Candidate& candidate : found.candidates) {
      try {
        if (candidate.info.problem.empty()) DriverDevice::open(candidate);
      } catch (const ResourceError& error) {
        candidate.info.problem = error.what();
      }
      backend.devices.push_back(candidate.info);
    }
    if (std::ranges::none_of(backend.devices, [](const DeviceInfo& device) { return device.problem.empty(); })) {
      backend.problem = "none of its devices can be used";
    }
  } catch (const ResourceError& error) {
    backend.problem = error.what();
  }
  return backend;
}

}  // namespace

Placement open_placement(const DeviceRequest& request, const Communicator& communicator, Reporter& reporter) {
  Words words;
  MemoryBudget budget;
  communicator.agree_on_errors([&] {
    words = read_words(request);
    budget = MemoryBudget::parse(request.memory);
  });
  if (words.kernels == "cpu" && words.solves == "cpu") return {};

  OpenCard card;
  try {
    card = open_card(words, communicator, reporter);
    apply_budget(card, budget, request.reserve_memory, communicator, reporter);
  } catch (const ResourceError& error) {
    if (!words.allow_fallback()) throw;
    reporter.note(fmt::format("auto takes the CPU: {}", error.what()));
    return {};
  }
  card.device->set_chunk_cells(request.chunk_cells);
  warn_of_sharing(card, communicator, reporter);
  const bool auto_takes_it = !communicator.any(!card.device->limits().is_card);
  if (words.include("auto")) {
    reporter.note(auto_takes_it
                      ? fmt::format("auto takes {} through {}", card.device->description(), card.device->backend())
                      : "auto takes the CPU: the OpenCL device is not a card");
  }
  const auto device_for = [&](const std::string& word) -> std::shared_ptr<Device> {
    if (word == "cpu" || (word == "auto" && !auto_takes_it)) return cpu_device();
    return card.device;
  };
  return {device_for(words.kernels), device_for(words.solves), words.allow_fallback()};
}

std::vector<BackendInfo> list_backends() {
  const DeviceInfo cpu{.name = cpu_device()->description(),
                       .identity = {},
                       .memory_bytes = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                       .is_card = false,
                       .double_precision = true,
                       .problem = {}};
  std::vector<BackendInfo> backends = {{"cpu", {}, {}, {cpu}}};
  for (const std::string_view name : gpu_backends) backends.push_back(describe_backend(name));
  return backends;
}

}  // namespace infem
