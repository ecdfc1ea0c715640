#include "mesh/families/facets.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "infem/errors.hpp"
#include "mesh/families/entities.hpp"
#include "mesh/families/mirror_image.hpp"

namespace infem {
namespace {

/// A face as one of its cells has it.
struct FacetSide {
  std::int64_t face_number;              ///< global, as are the next
  std::array<std::int64_t, 4> vertices;  ///< at the corners of the reference face
  std::uint64_t cell_id;
  std::int32_t rank, cell, face;
  std::int32_t shape_number;

  [[nodiscard]] Shape shape() const { return static_cast<Shape>(shape_number); }
  [[nodiscard]] const Entity& corners() const { return reference_entities(shape())[face]; }
  [[nodiscard]] bool comes_before(const FacetSide& other) const {
    return std::pair(-Element::of(shape(), 1).size(), cell_id) <
           std::pair(-Element::of(other.shape(), 1).size(), other.cell_id);
  }
};

Contact contact_between(const FacetSide& a, const FacetSide& b) {
  Contact contact{a.shape(), b.shape(), a.face, {-1, -1, -1, -1}};
  for (std::size_t i = 0; i < a.corners().size(); ++i) {
    contact.corners_b[i] = b.corners()[std::ranges::find(b.vertices, a.vertices[i]) - b.vertices.begin()];
  }
  return contact;
}

/// Calls `meet(here, there)` once for each face between two cells of which at least `here` is on this rank. Collective.
template <class Meet>
void pair_sides(const std::shared_ptr<const Mesh>& mesh, const Meet& meet) {
  const Communicator& communicator = mesh->communicator;
  const EntityNumbers entities(mesh);
  const IndexMap& map = entities.map();
  const auto side_of = [&](std::int32_t cell, int face) {
    FacetSide side{map.global_number(entities.of_entity(cell, face)),
                   {-1, -1, -1, -1},
                   mesh->cell_ids[cell],
                   communicator.rank(),
                   cell,
                   face,
                   static_cast<std::int32_t>(mesh->shape(cell))};
    std::ranges::transform(side.corners(), side.vertices.begin(),
                           [&](int corner) { return map.global_number(entities.of_corner(cell, corner)); });
    return side;
  };

  // A face's owner has one of its cells, so a rank that has it as a ghost has the other.
  std::vector<std::pair<std::int32_t, int>> first_sides(map.owned(), {-1, 0});
  std::vector<std::vector<FacetSide>> questions(communicator.size()), answers(communicator.size());
  for (std::int32_t cell = 0; cell < mesh->cell_count(); ++cell) {
    for (int face = 0; face < std::ssize(reference_faces(mesh->shape(cell))); ++face) {
      const std::int32_t number = entities.of_entity(cell, face);
      if (number >= map.owned()) {
        questions[map.owner(map.global_number(number))].push_back(side_of(cell, face));
      } else if (const auto [other, its_face] = first_sides[number]; other >= 0) {
        meet(side_of(cell, face), side_of(other, its_face));
      } else {
        first_sides[number] = {cell, face};
      }
    }
  }
  for (const std::vector<FacetSide>& sides : communicator.exchange(questions)) {
    for (const FacetSide& there : sides) {
      const auto [cell, face] = first_sides[there.face_number - map.first()];
      meet(answers[there.rank].emplace_back(side_of(cell, face)), there);
    }
  }
  answers = communicator.exchange(answers);
  for (int rank = 0; rank < communicator.size(); ++rank) {
    for (std::size_t i = 0; i < answers[rank].size(); ++i) meet(questions[rank][i], answers[rank][i]);
  }
}

}  // namespace

struct Facets::Neighbours {
  struct Link {
    std::int32_t cell, face;  ///< of side a
    std::int32_t rank_b, cell_b;
    std::int32_t contact;
  };

  /// By rank, the global numbers of the entries of `space` in the cells on side b of `face`, one after the other.
  /// Collective.
  [[nodiscard]] std::vector<std::vector<std::int64_t>> entries_across(const Space& space, int face) const {
    const Communicator& communicator = space.mesh->communicator;
    std::vector<std::vector<std::int32_t>> cells(communicator.size());
    for (const Link& link : links) {
      if (link.face == face) cells[link.rank_b].push_back(link.cell_b);
    }
    cells = communicator.exchange(cells);
    std::vector<std::vector<std::int64_t>> entries(cells.size());
    for (std::size_t rank = 0; rank < cells.size(); ++rank) {
      for (const std::int32_t cell : cells[rank]) {
        for (const std::int32_t dof : space.cell_dofs[cell]) entries[rank].push_back(space.map->global_number(dof));
      }
    }
    return communicator.exchange(entries);
  }

  std::vector<Link> links;  ///< in the order of `sides_a`
  std::vector<Contact> contacts;
  bool has_crossed_prisms = false;  ///< on any rank
};

Facets::Facets(std::shared_ptr<const Mesh> mesh) : mesh_(std::move(mesh)) {
  auto neighbours = std::make_unique<Neighbours>();
  std::map<Contact, std::int32_t> known;
  pair_sides(mesh_, [&](const FacetSide& here, const FacetSide& there) {
    const auto& [a, b] = here.comes_before(there) ? std::tie(here, there) : std::tie(there, here);
    if (a.rank != here.rank) return;
    const auto [contact, is_new] = known.try_emplace(contact_between(a, b), static_cast<std::int32_t>(known.size()));
    if (is_new) neighbours->contacts.push_back(contact->first);
    neighbours->links.push_back({a.cell, a.face, b.rank, b.cell, contact->second});
  });
  std::ranges::sort(neighbours->links, {},
                    [](const Neighbours::Link& link) { return std::pair(link.cell, link.face); });
  sides_a_.reserve(neighbours->links.size());
  for (const Neighbours::Link& link : neighbours->links) sides_a_.push_back({link.cell, link.face, 0});
  neighbours->has_crossed_prisms = mesh_->communicator.any(std::ranges::any_of(neighbours->contacts, has_crossed_axes));
  neighbours_ = std::move(neighbours);
}

Facets::~Facets() = default;

int Facets::mirror_order(int order) const { return order > 0 && neighbours_->has_crossed_prisms ? order + 1 : order; }

GlobalRows Facets::mirror(const Space& space, int face) const {
  const int image_order = mirror_order(space.order);
  const std::vector<Contact>& contacts = neighbours_->contacts;
  std::vector<MirrorImage> images(contacts.size());
  std::vector<std::size_t> term_counts(contacts.size(), 0);
  for (std::size_t i = 0; i < contacts.size(); ++i) {
    if (contacts[i].face_a != face) continue;
    images[i] = mirror_image(contacts[i], space.order, image_order);
    for (const auto& row : images[i]) term_counts[i] += row.size() * space.components;
  }

  const std::vector<std::vector<std::int64_t>> entries = neighbours_->entries_across(space, face);
  std::vector<std::size_t> taken(entries.size(), 0);
  struct Source {
    const MirrorImage* image = nullptr;
    const std::int64_t* entries = nullptr;  // [component][node]
    int nodes = 0;
  };
  std::vector<Source> sources(mesh_->cell_count());
  std::size_t terms = 0;
  for (const Neighbours::Link& link : neighbours_->links) {
    if (link.face != face) continue;
    const int nodes = Element::of(contacts[link.contact].shape_b, space.order).size();
    sources[link.cell] = {&images[link.contact], &entries[link.rank_b][taken[link.rank_b]], nodes};
    taken[link.rank_b] += nodes * space.components;
    terms += term_counts[link.contact];
  }
  if (mesh_->communicator.any(terms > std::numeric_limits<std::int32_t>::max())) {
    throw ResourceError("one rank's facets would hold more than 2^31 couplings of a field; use more ranks");
  }

  GlobalRows rows;
  rows.columns.reserve(terms);
  rows.values.reserve(terms);
  const auto add_row = [&](const Source& source, int component, int row) {
    if (source.image != nullptr) {
      for (const auto [node, value] : (*source.image)[row]) {
        rows.columns.push_back(source.entries[component * source.nodes + node]);
        rows.values.push_back(value);
      }
    }
    rows.offsets.push_back(static_cast<std::int32_t>(rows.columns.size()));
  };
  for (int component = 0; component < space.components; ++component) {
    for (const CellBlock& block : mesh_->blocks) {
      const int nodes = Element::of(block.shape, image_order).size();
      for (std::int32_t cell = block.first; cell < block.first + block.count; ++cell) {
        for (int node = 0; node < nodes; ++node) add_row(sources[cell], component, node);
      }
    }
  }
  return rows;
}

}  // namespace infem
