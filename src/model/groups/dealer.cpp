#include "model/groups/dealer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "base/random.hpp"

namespace infem {
namespace {

struct Address {
  std::int32_t rank, entry;
};

/// For each of `wanted`, who owns that key. Owners and seekers meet at a rank chosen by the key, so no rank sees all.
std::vector<Address> find_owners(const std::vector<std::uint64_t>& owned, const std::vector<std::uint64_t>& wanted,
                                 const Communicator& ranks) {
  struct Listing {
    std::uint64_t key;
    Address address;
  };
  const auto keeper = [&](std::uint64_t key) { return random_key(key, 0) % ranks.size(); };
  std::vector<std::vector<Listing>> offers(ranks.size());
  std::int32_t entry = 0;
  for (const std::uint64_t key : owned) offers[keeper(key)].push_back({key, {ranks.rank(), entry++}});
  std::vector<Listing> directory;
  for (const auto& part : ranks.exchange(offers)) directory.insert(directory.end(), part.begin(), part.end());
  std::ranges::sort(directory, {}, &Listing::key);

  std::vector<std::vector<std::uint64_t>> questions(ranks.size());
  for (const std::uint64_t key : wanted) questions[keeper(key)].push_back(key);
  std::vector<std::vector<Address>> answers;
  bool all_match = true;
  for (const auto& keys : ranks.exchange(questions)) {
    std::vector<Address>& addresses = answers.emplace_back();
    for (const std::uint64_t key : keys) {
      const auto found = std::ranges::equal_range(directory, key, {}, &Listing::key);
      all_match = all_match && found.size() == 1;
      if (all_match) addresses.push_back(found.front().address);
    }
  }
  if (ranks.any(!all_match)) throw std::logic_error("the unknowns of a group and of all ranks do not pair up");

  const auto answered = ranks.exchange(answers);
  std::vector<std::size_t> next(ranks.size(), 0);
  std::vector<Address> owners;
  owners.reserve(wanted.size());
  for (const std::uint64_t key : wanted) owners.push_back(answered[keeper(key)][next[keeper(key)]++]);
  return owners;
}

}  // namespace

Dealer::Dealer(RankGroups groups, const Side& spread, const Side& in_group)
    : groups_(std::move(groups)),
      spread_layout_(spread.layout),
      group_layout_(in_group.layout),
      group_places_(groups_.all().size()) {
  Places wanted(groups_.all().size());
  std::int32_t entry = 0;
  for (const Address& owner : find_owners(spread.keys, in_group.keys, groups_.all())) {
    group_places_[owner.rank].push_back(entry++);
    wanted[owner.rank].push_back(owner.entry);
  }
  spread_places_ = groups_.all().exchange(wanted);
}

Dealer::Share Dealer::share(int group, std::size_t size) const {
  const auto start = [&](int of) { return size * of / groups_.count(); };
  return {start(group), start(group + 1) - start(group)};
}

std::vector<Vector> Dealer::move(std::span<const Vector> vectors, const Places& sent, const Shares& to,
                                 const std::shared_ptr<const Layout>& layout, std::size_t count, const Places& received,
                                 const Shares& from) const {
  const int ranks = groups_.all().size();
  std::vector<std::vector<double>> values, messages(ranks);
  for (const Vector& vector : vectors) values.push_back(vector.to_host());
  for (int rank = 0; rank < ranks; ++rank) {
    const auto [first, members] = to(rank);
    messages[rank].reserve(members * sent[rank].size());
    for (const std::vector<double>& member : std::span(values).subspan(first, members)) {
      for (const std::int32_t entry : sent[rank]) messages[rank].push_back(member[entry]);
    }
  }
  values.clear();
  messages = groups_.all().exchange(messages);
  values.assign(count, std::vector<double>(layout->map().owned()));
  for (int rank = 0; rank < ranks; ++rank) {
    const auto [first, members] = from(rank);
    auto next = messages[rank].begin();
    for (std::vector<double>& member : std::span(values).subspan(first, members)) {
      for (const std::int32_t entry : received[rank]) member[entry] = *next++;
    }
  }
  std::vector<Vector> moved;
  moved.reserve(count);
  for (const std::vector<double>& member : values) moved.push_back(Vector::from_host(layout, member));
  return moved;
}

std::vector<Vector> Dealer::deal(std::span<const Vector> block) const {
  const std::size_t count = own_share(block.size()).count;
  const auto of_group = [&](int rank) { return share(groups_.group_of(rank), block.size()); };
  return move(block, spread_places_, of_group, group_layout_, count, group_places_,
              [&](int) { return Share{0, count}; });
}

std::vector<Vector> Dealer::collect(std::span<const Vector> share, std::size_t size) const {
  const auto of_group = [&](int rank) { return this->share(groups_.group_of(rank), size); };
  return move(
      share, group_places_, [&](int) { return Share{0, share.size()}; }, spread_layout_, size, spread_places_,
      of_group);
}

Vector Dealer::copy_to_all(const Vector& vector) const {
  const auto only = [](int) { return Share{0, 1}; };
  return std::move(move({&vector, 1}, spread_places_, only, group_layout_, 1, group_places_, only).front());
}

}  // namespace infem
