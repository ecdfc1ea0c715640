#pragma once

#include "form/parser.hpp"
#include "infem/value.hpp"

// Between the public `Traced` and the graph of the layer `form`.
namespace infem::api {

struct Traced::Graph {
  form::Tensor tensor;
};

inline Traced traced(form::Tensor tensor) { return Traced(std::make_shared<Traced::Graph>(std::move(tensor))); }
inline const form::Tensor& tensor_of(const Traced& value) { return value.graph().tensor; }

Traced each_entry(const Traced& a, form::Expr (*function)(const form::Expr&));
/// A scalar stands for every entry.
Traced each_pair(const Traced& a, const Traced& b, form::Expr (*function)(const form::Expr&, const form::Expr&));

/// `function` is called again only if a name that it has used means something else.
form::TracedFunction traced_once(Function function);

/// Of the mesh that a function is being traced for. Outside one, throws InputError on behalf of `caller`.
int traced_dimension(const char* caller);

}  // namespace infem::api
