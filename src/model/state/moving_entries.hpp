#pragma once

#include <span>
#include <vector>

#include "model/points/point_map.hpp"
#include "model/state/sites.hpp"
#include "model/state/state_space.hpp"

// Entries of the state that expressions set: on a Dirichlet boundary, or all of them at the start.
namespace infem {

/// One component of one value, or the whole value of a vector field, and the entries that it would set.
struct Rule {
  FieldValue value;
  std::vector<Site> sites;
  bool is_pin = false;
  bool moves = false;  ///< with the parameters, the time, the experiment or a continuation
};

/// Which rule sets an entry, and in which cell it is evaluated: the last, and that with the lowest id.
struct Claim {
  int rule = -1;
  std::uint64_t cell_id = 0;
  double value = 0;  ///< 0 if it moves
};

[[nodiscard]] bool is_moving(const FieldValue& value, const ModelMesh& mesh, const Variables& variables);
/// For each stored entry. Collective.
std::vector<Claim> claim_entries(const ModelMesh& mesh, const IndexMap& map, const std::vector<Rule>& rules);
/// The sites at which this rank evaluates the entries that a rule has won.
std::vector<Site> sites_won(const Mesh& mesh, const Rule& rule, int number, const std::vector<Claim>& claims);

/// The entries of one field at some sites.
struct PickedEntries {
  PickedEntries(const StateSpace& space, std::size_t field, const std::vector<Site>& sites, std::string origin);
  /// Collective.
  [[nodiscard]] std::vector<double> read(const StateSpace& space, const Vector& whole) const;

  std::size_t field;
  std::shared_ptr<const Layout> layout;
  LinearMap picking;
  std::string origin;
};

/// The load on each moving entry that this rank evaluates, by rule.
using Reactions = std::vector<std::vector<double>>;

/// Entries whose values g move. Every method that computes is collective.
class MovingEntries {
 public:
  /// `space` must outlive it.
  explicit MovingEntries(const StateSpace& space) : space_(space) {}
  void add(std::size_t field, const std::vector<Site>& sites, const FieldValue& value, const ModelMesh& mesh,
           const Variables& variables);

  [[nodiscard]] std::size_t rule_count() const { return parts_.size(); }
  [[nodiscard]] bool empty() const { return parts_.empty(); }
  [[nodiscard]] bool hold_parameters() const { return hold_parameters_; }

  /// Throws InputError unless g is finite.
  void require_finite(const FieldValues& at) const;
  /// What takes these entries of `state` to their values; zero elsewhere.
  [[nodiscard]] Vector jump(const Vector& state, const FieldValues& at) const;
  /// g' times the parameters' increments.
  [[nodiscard]] Vector increment(const FieldValues& at) const;

  [[nodiscard]] Reactions reactions(const Vector& load) const;
  /// The gradient of reactionsᵀ g, and its Hessian times the increments. There may be none, which stands for zeros.
  void add_transpose(Loads& loads, const FieldValues& at, std::span<const std::vector<double>> reactions) const;
  void add_curvature(Loads& loads, const FieldValues& at, std::span<const std::vector<double>> reactions) const;

 private:
  struct Part {
    PickedEntries entries;
    PointMap values;
  };
  [[nodiscard]] Vector scatter(const Reactions& values) const;

  const StateSpace& space_;
  std::vector<Part> parts_;
  bool hold_parameters_ = false;
};

}  // namespace infem
