#include "solvers/reordering.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace infem {

Reordering::Reordering(const Layout& source, std::shared_ptr<const Layout> target,
                       const std::vector<std::int64_t>& sources)
    : target_(std::move(target)) {
  const IndexMap& map = source.map();
  const auto is_ghost = [&](std::int64_t number) {
    return number < map.first() || number >= map.first() + map.owned();
  };
  std::vector<std::int64_t> ghosts;
  std::ranges::copy_if(sources, std::back_inserter(ghosts), is_ghost);
  std::ranges::sort(ghosts);
  std::vector<std::int32_t> places(sources.size());
  std::ranges::transform(sources, places.begin(), [&](std::int64_t number) {
    return static_cast<std::int32_t>(is_ghost(number)
                                         ? map.owned() + (std::ranges::lower_bound(ghosts, number) - ghosts.begin())
                                         : number - map.first());
  });
  places_ = upload(source.device(), places);
  with_ghosts_ = std::make_shared<Layout>(
      source.device(), std::make_shared<IndexMap>(map.communicator(), map.owned(), std::move(ghosts)));
}

Vector Reordering::apply(const Vector& x) const {
  Vector source = Vector::uninitialized(with_ghosts_), result = Vector::uninitialized(target_);
  source.assign(1, x);
  source.update_ghosts();
  result.device().gather(result.owned(), source.with_ghosts(), places_);
  return result;
}

}  // namespace infem
