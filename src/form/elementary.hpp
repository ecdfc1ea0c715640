#pragma once

#include "form/node.hpp"

namespace infem::form {

/// A function of one scalar.
struct Elementary {
  Operation operation;
  double (*fold)(double x);
  Expr (*slope)(const Expr& x, const Expr& value);

  Expr operator()(const Expr& x) const;
};

/// Null if `operation` is none.
const Elementary* find_elementary(Operation operation);

/// Of base^p by the base. Zero in place of infinity at base = 0, which makes |grad u| grad u differentiable there.
Expr power_slope(const Expr& base, const Expr& p);

}  // namespace infem::form
