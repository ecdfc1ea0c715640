#include "cli/arguments.hpp"

#include <CLI/CLI.hpp>

#include "base/nearest_name.hpp"
#include "cli/starter.hpp"
#include "infem/errors.hpp"
#include "infem/study.hpp"

namespace infem::cli {
namespace {

constexpr const char* main_footer = R"(Examples:
  infem new first
  infem run first/problem.toml --out out
  mpirun -n 4 infem run first/problem.toml --out out
  infem plan first/problem.toml --set mesh.refine=2
  infem verify first/problem.toml
  infem run --help

Exit status: 0 done; 1 a fault in infem; 2 bad input; 3 no convergence, or a
failed check; 4 a missing device, or too little memory or disk space;
130 stopped by Ctrl-C.)";

constexpr const char* new_footer = R"(Examples:
  infem new first
  infem new valley --example aquifer)";

constexpr const char* run_footer = R"(Examples:
  infem run problem.toml --out out
  infem run problem.toml --out fine --set mesh.refine=1 --set laplace.rank=100
  infem run problem.toml --out out --overwrite --set 'laplace.hessian="gauss-newton"'
  mpirun -n 4 infem run problem.toml --out out --resume --threads 2
  mpirun -n 4 infem run problem.toml --out out --device gpu --groups 4)";

constexpr const char* plan_footer = R"(Examples:
  infem plan problem.toml --set mesh.refine=2
  mpirun -n 4 infem plan problem.toml --device gpu --device-memory 20GiB --json)";

constexpr const char* forward_footer = R"text(Examples:
  infem forward problem.toml --out check
  infem forward problem.toml --out check --at 'm=log(1e-4)' --at 'recharge=2e-9')text";

constexpr const char* verify_footer = R"text(Examples:
  infem verify problem.toml
  infem verify problem.toml --at 'sin(3*x)' --direction 'x*y' --json)text";

void add_study_options(CLI::App& command, Arguments& arguments) {
  api::Hardware& hardware = arguments.hardware;
  command.add_option("FILE", arguments.file, "The problem file (TOML)")->required()->type_name("");
  command.add_option("--set", arguments.overrides, "Override a key of the file with a TOML value; repeatable")
      ->type_name("TABLE.KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option("--threads", hardware.threads, "Threads of each rank; by default its share of the cores")
      ->type_name("N")
      ->check(CLI::Range(1, api::Hardware::max_threads).description(""));
  command.add_option("--device", hardware.device, "cpu, gpu, auto, cuda or opencl; else INFEM_DEVICE, else cpu")
      ->type_name("DEVICE");
  command.add_option("--solves", hardware.solves, "For the linear solves alone; else INFEM_SOLVES, else --device")
      ->type_name("DEVICE");
  command
      .add_option("--device-memory", hardware.device_memory,
                  "The budget on a card: 0.5, 50% or 4GiB; else all that is free")
      ->type_name("AMOUNT");
  command.add_flag("--reserve-memory", hardware.reserve_memory, "Take the whole budget on the card at the start");
  command
      .add_option("--chunk-cells", hardware.chunk_cells,
                  "Cells that a kernel on a card takes at a time; else what fits")
      ->type_name("N")
      ->check(CLI::Range(1, api::Hardware::max_chunk_cells).description(""));
}

/// The error for a word that `app` did not expect, with the command or option that it may stand for.
std::string unexpected(const CLI::App& app, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  const bool is_option = word.starts_with('-');
  if (is_option && !known.empty()) return "unexpected '" + word + "' before a command, which comes first";
  const char* kind = is_option ? "unknown option" : (known.empty() ? "unexpected argument" : "unknown command");
  if (is_option) {
    known.clear();
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
  }
  const auto nearest = nearest_name(word.substr(0, word.find('=')), known);
  return std::string(kind) + " '" + word + "'" + (nearest ? "; the nearest known one is " + *nearest : "");
}

[[noreturn]] void throw_usage_error(const CLI::App& app, const std::string& complaint) {
  const bool has_command = !app.get_subcommands().empty();
  const CLI::App& command = has_command ? *app.get_subcommands().front() : app;
  // A misspelt option also leaves a required one missing; the slip is the more useful of the two.
  const CLI::App& puzzled = app.remaining().empty() ? command : app;
  const std::vector<std::string> left_over = puzzled.remaining();
  throw InputError((left_over.empty() ? complaint : unexpected(puzzled, left_over.front())) + "; see infem " +
                   (has_command ? command.get_name() + " " : "") + "--help");
}

}  // namespace

Arguments parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Bayesian inversion for PDE models: the most probable field, and its uncertainty.", "infem");
  app.set_version_flag("--version", "infem " + std::string(api::version()), "Print the version and exit");
  app.get_formatter()->enable_footer_formatting(false);
  app.require_subcommand(0, 1);

  CLI::App& starter = *app.add_subcommand("new", "Write a commented problem to start from, with its data");
  starter.add_option("NAME", arguments.out, "The folder to make")->required()->type_name("");
  arguments.example = default_example;
  starter.add_option("--example", arguments.example, "Which example to copy")->type_name("KIND");
  starter.footer("KIND is one of:\n" + list_examples() + "\n" + new_footer);

  CLI::App& run = *app.add_subcommand("run", "Run every stage that the problem file has a table for");
  run.add_option("--out", arguments.out, "The folder for the results")->required()->type_name("DIR");
  run.add_flag("--resume", arguments.run.resume, "Go on with the run in DIR, from its last checkpoint");
  run.add_flag("--overwrite", arguments.run.overwrite,
               "Replace earlier results; with --resume, those that no longer apply");
  run.add_option("--checkpoint-seconds", arguments.run.checkpoint_seconds,
                 "The time between checkpoints; by default 60 or more")
      ->type_name("S");
  run.add_flag_callback("--no-checkpoints", [&] { arguments.run.checkpoints = false; }, "Store nothing to resume from");
  add_study_options(run, arguments);
  run.footer(run_footer);

  CLI::App& plan = *app.add_subcommand("plan", "Say what a run would choose and how much memory it would take");
  add_study_options(plan, arguments);
  plan.footer(plan_footer);
  for (CLI::App* command : {&run, &plan}) {
    command
        ->add_option("--groups", arguments.hardware.groups,
                     "After the MAP point, split samples and right-hand sides among N groups of ranks")
        ->type_name("N");
  }

  CLI::App& forward = *app.add_subcommand("forward", "Solve the PDE at given parameters, to check the physics");
  forward.add_option("--out", arguments.out, "The folder for the results")->required()->type_name("DIR");
  forward.add_flag("--overwrite", arguments.run.overwrite, "Replace earlier results in DIR");
  CLI::App& verify = *app.add_subcommand("verify", "Check the cost's derivatives against finite differences");
  const auto add_values = [](CLI::App& command, const char* option, std::vector<std::string>& values,
                             const std::string& what) {
    command.add_option(option, values, what)->type_name("[NAME=]EXPR")->allow_extra_args(false);
  };
  for (CLI::App* command : {&forward, &verify}) {
    add_values(*command, "--at", arguments.at, "The parameters, or one, in x, y and z; else the prior's mean");
  }
  add_values(verify, "--direction", arguments.direction, "The direction; by default a draw from the prior");
  add_study_options(forward, arguments);
  forward.footer(forward_footer);
  add_study_options(verify, arguments);
  verify.footer(verify_footer);

  CLI::App& mesh = *app.add_subcommand("mesh", "Describe a mesh file: counts, extent, names and quality");
  mesh.add_option("FILE", arguments.file, "The mesh file")->required()->type_name("");
  mesh.add_option("--markers", arguments.marker_files, "A further file with groups for the mesh; repeatable")
      ->type_name("FILE")
      ->allow_extra_args(false);

  CLI::App& devices = *app.add_subcommand("devices", "List what this build can run on, and why not where it cannot");
  devices.add_flag("--check", arguments.check, "Run every kernel against the CPU's, and time it");
  for (CLI::App* command : {&plan, &verify, &mesh, &devices})
    command->add_flag("--json", arguments.json, "Print one JSON object");
  app.footer(main_footer);  // last, or the commands would inherit it

  try {
    app.parse(count, words);
  } catch (const CLI::CallForVersion&) {
    arguments.text = app.version() + "\n";
    return arguments;
  } catch (const CLI::CallForHelp&) {
    arguments.text = app.help();
    return arguments;
  } catch (const CLI::ParseError& error) {
    throw_usage_error(app, error.what());
  }
  if (run.parsed() || forward.parsed()) {
    if (arguments.out.empty()) throw_usage_error(app, "--out is empty");
    arguments.command = run.parsed() ? Arguments::Command::run : Arguments::Command::forward;
  } else if (starter.parsed()) {
    arguments.command = Arguments::Command::new_problem;
  } else if (plan.parsed()) {
    arguments.command = Arguments::Command::plan;
  } else if (verify.parsed()) {
    arguments.command = Arguments::Command::verify;
  } else if (mesh.parsed()) {
    arguments.command = Arguments::Command::mesh;
  } else if (devices.parsed()) {
    arguments.command = Arguments::Command::devices;
  } else {
    throw_usage_error(app, "a command is needed: new, run, plan, forward, verify, mesh or devices");
  }
  return arguments;
}

}  // namespace infem::cli
