#pragma once

#include <string>

#include "system_solvers/sample_system.hpp"

namespace infem::testing {

inline std::shared_ptr<const Mesh> box(int dimension, std::int64_t cells, bool simplices = false) {
  return make_mesh(Box{dimension, {cells, cells, dimension == 3 ? cells : 1}, {}, {1, 1, 1}, simplices},
                   Communicator::world());
}

constexpr const char* contrast = "exp(4.6*sin(6*x)*sin(6*y))";  // of 1e4

inline SampleForm stokes(int dimension, const std::string& viscosity = "1", const std::string& more = "") {
  return {{{"u", Family::h1, 2, dimension, 2 * dimension - 1}, {"p"}},
          "2*" + viscosity + "*inner(sym(grad(u)), sym(grad(test(u)))) - p*div(test(u)) - div(u)*test(p)" + more};
}

/// Walls all round the first field, and a multiplier for the mean of the second.
inline SampleForm enclosed(SampleForm form) {
  form.fields.front().fixed_sides = 6;
  form.fields.push_back({"l", Family::l2, -1});
  form.cells += " + l*test(p) + p*test(l)";
  return form;
}

inline SampleForm darcy(int dimension, int order) {
  return {{{"u", Family::hdiv, order, dimension, 2}, {"p", Family::l2, order - 1}},
          "exp(2*sin(5*x)*cos(4*y))*dot(u, test(u)) - p*div(test(u)) - div(u)*test(p)"};
}

inline SampleForm curl_curl(int dimension, int order, const std::string& conductivity = "exp(x)") {
  return {{{"u", Family::hcurl, order, dimension, 3}},
          "inner(curl(u), curl(test(u))) + " + conductivity + "*dot(u, test(u))"};
}

inline SampleForm div_div(int dimension, int order) {
  return {{{"u", Family::hdiv, order, dimension, 3}}, "div(u)*div(test(u)) + exp(x)*dot(u, test(u))"};
}

/// Interior penalty, with upwind fluxes for a `wind` if there is one.
inline SampleForm transport(int cells, int order, const std::string& wind = "") {
  const std::string penalty = std::to_string(4 * (order + 1) * (order + 1) * cells);
  SampleForm form{
      {{"u", Family::l2, order}},
      "inner(grad(u), grad(test(u)))",
      penalty + "*u*test(u) - dot(grad(u), n)*test(u) - dot(grad(test(u)), n)*u",
      penalty + "*jump(u)*jump(test(u)) - dot(avg(grad(u)), n)*jump(test(u)) - dot(avg(grad(test(u))), n)*jump(u)"};
  if (wind.empty()) return form;
  const std::string flow = "dot(" + wind + ", n)";
  form.cells += " - u*dot(" + wind + ", grad(test(u)))";
  form.boundary += " + max(" + flow + ", 0)*u*test(u)";
  form.facets += " + (" + flow + "*avg(u) + abs(" + flow + ")*jump(u)/2)*jump(test(u))";
  return form;
}

}  // namespace infem::testing
