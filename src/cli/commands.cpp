#include "cli/commands.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "cli/starter.hpp"
#include "infem/errors.hpp"
#include "infem/study.hpp"

namespace infem::cli {
namespace {

using Command = Arguments::Command;

/// Results go to standard output, and all else to standard error.
void print_result(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) return;  // the reader, such as head, has seen enough
  throw ResourceError("cannot write to standard output: " + std::generic_category().message(errno));
}

/// Commands that need only one rank give the others nothing.
api::Report report_for(const Arguments& arguments, bool is_first_rank, const std::shared_ptr<api::Log>& log) {
  const auto definition = [&] { return api::load(arguments.file, arguments.overrides); };
  switch (arguments.command) {
    case Command::new_problem:
      return {is_first_rank ? write_starter(arguments.out, arguments.example) : "", {}, {}};
    case Command::run: {
      const api::Interruptible interruptible;
      return api::run(definition(), arguments.out, arguments.hardware, log, arguments.run);
    }
    case Command::forward:
      return api::forward(definition(), arguments.at, arguments.out, arguments.hardware, log, arguments.run.overwrite);
    case Command::plan:
      return api::plan(definition(), arguments.hardware, log);
    case Command::verify:
      return api::verify(definition(), arguments.at, arguments.direction, arguments.hardware, log);
    case Command::mesh:
      return is_first_rank ? api::describe_mesh(arguments.file, arguments.marker_files, log) : api::Report();
    case Command::devices:
      return is_first_rank ? api::devices(arguments.check, log) : api::Report();
    case Command::print_text:
      break;
  }
  return {arguments.text, {}, {}};
}

}  // namespace

void run_command(const Arguments& arguments, bool is_first_rank) {
  const std::shared_ptr<api::Log> log = api::console();
  const api::Report report = report_for(arguments, is_first_rank, log);
  if (!is_first_rank) return;
  if (!arguments.out.empty()) return log->message(report.text);  // the result is in that folder
  print_result(arguments.json ? report.json : report.text);
  if (report.failure.empty()) return;
  if (arguments.command == Command::plan) throw ResourceError(report.failure);
  throw SolveError(report.failure);
}

}  // namespace infem::cli
