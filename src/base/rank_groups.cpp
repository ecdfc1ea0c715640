#include "base/rank_groups.hpp"

#include <cassert>
#include <exception>
#include <utility>

#include "infem/errors.hpp"

namespace infem {
namespace {

Communicator own_part(const Communicator& all, int parts) {
  assert(parts > 0 && all.size() % parts == 0);
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(all.handle(), all.rank() / (all.size() / parts), all.rank(), &part);
  Communicator owned = Communicator(part).duplicate();
  MPI_Comm_free(&part);
  return owned;
}

}  // namespace

RankGroups::RankGroups(Communicator all, int count) : all_(std::move(all)), own_(own_part(all_, count)) {}

void RankGroups::work_apart(const std::function<void()>& work) const {
  // Other errors may strike one rank while its group waits for it, so they must not lead to a collective call.
  std::exception_ptr failure;
  try {
    work();
  } catch (const SolveError&) {
    failure = std::current_exception();
  }
  all_.agree_on_errors([&] {
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace infem
