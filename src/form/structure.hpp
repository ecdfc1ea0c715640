#pragma once

#include <span>
#include <string>
#include <vector>

#include "form/expression.hpp"

// Structure that users would otherwise declare. A yes is always right; a no may miss an identity.
namespace infem::form {

/// a + b(field) with b linear.
bool is_affine_in(const Expr& expression, const std::string& field);
/// Affine, and zero where the field is.
bool is_linear_in(const Expr& expression, const std::string& field);
/// The part of an expression that is linear in several `fields` which holds the one that is `kept`.
Expr only_of(const Expr& expression, const std::string& kept, std::span<const std::string> fields);

/// With the components of several fields as those of the one field `name`, so that the questions here can be asked of
/// them together.
Expr as_one_field(const Expr& expression, std::span<const std::string> fields, const std::string& name);

/// Whether a bilinear density keeps its value, up to round-off in its numbers, when its two fields change places.
bool is_symmetric(const Expr& bilinear, const std::string& trial, const std::string& test);

struct Term {
  double factor;
  Expr atom;  ///< the number 1 for the constant term
};
/// `expression` as a sum of numbers times distinct atoms, with the numeric factors pulled out of products and
/// distributed over sums, so that 2 k exp(m) and k (3 exp(m)) have one atom. Zero has no terms.
/// A sum inside a product is multiplied out too, if it is short and its numbers have one sign.
std::vector<Term> linear_terms(const Expr& expression);

struct Combinations {
  std::vector<Expr> atoms;
  std::vector<std::vector<double>> factors;  ///< expression i is the sum over j of factors[i][j] atoms[j]
};
/// `linear_terms` for several expressions at once, with few atoms in all and never more than there are expressions:
/// terms that always appear in one proportion are one atom, so multiples of (1 + x) exp(m) need one and not two.
Combinations linear_combinations(std::span<const Expr> expressions);

}  // namespace infem::form
