#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "base/communicator.hpp"
#include "infem/hardware.hpp"

// How calls from outside enter the library: one at a time, with MPI running, and with one outcome on all ranks.
namespace infem::api {

/// Runs `work` once no other thread is inside the library. Starts MPI unless it is running.
void take_turn(const std::function<void()>& work);

/// Runs `release` now, or when the thread that is inside the library leaves. To wait could be a deadlock, since a
/// garbage collector may hold a lock that the other thread's callbacks need.
void release_in_turn(std::function<void()> release);

/// For what holds a model: its last owner may be any thread, at any time.
template <class Held, class... Arguments>
std::shared_ptr<Held> make_held(Arguments&&... arguments) {
  return {new Held(std::forward<Arguments>(arguments)...),
          [](Held* held) { release_in_turn([held] { delete held; }); }};
}

/// The ranks of a call.
class Team {
 public:
  /// Collective.
  explicit Team(MPI_Comm communicator);

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }

  /// Collective. If `work` throws on some ranks, it throws on all.
  template <class Work>
  auto call(const Work& work) const {
    std::optional<std::invoke_result_t<Work>> result;
    run([&] { result.emplace(work()); });
    return std::move(result).value();
  }
  void run(const std::function<void()>& work) const;

 private:
  Communicator ranks_, meeting_;
};

}  // namespace infem::api
