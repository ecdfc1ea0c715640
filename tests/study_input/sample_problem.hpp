#pragma once

#include "scratch_folder.hpp"
#include "study/input/problem_file.hpp"

namespace infem::test {

using Strings = std::vector<std::string>;

/// Tests count on its line numbers.
inline const std::string minimal_problem = R"toml([mesh]
box = { cells = [4, 6] }
[state.u]
[parameter.m]
[pde]
residual = "exp(m) * u * test(u)"
[[pde.dirichlet]]
on = "left"
value = 0
[data]
file = "data.csv"
noise_std = 0.1
[prior]
gamma = 1
delta = 8
)toml";

class SampleProblem : public ScratchFolder {
 public:
  SampleProblem() { write("data.csv", "x,y,value\n0.5,0.25,3\n"); }

  ProblemFile read(const Strings& overrides = {}, const std::string& text = minimal_problem) const {
    write("p.toml", text);
    return read_problem_file("p.toml", overrides);
  }

  /// The minimal problem with `from` changed to `to`.
  static std::string edited(std::string_view from, std::string_view to) { return replaced(minimal_problem, from, to); }
};

}  // namespace infem::test
