#include <nanobind/stl/optional.h>

#include <array>
#include <utility>

#include "python/bindings.hpp"

// What a problem is made of, and the commands that need no more than that.
namespace infem::python {
namespace {

constexpr auto tables =
    std::to_array<std::pair<const char*, Value Definition::*>>({{"mesh", &Definition::mesh},
                                                                {"known", &Definition::known},
                                                                {"table", &Definition::table},
                                                                {"state", &Definition::state},
                                                                {"parameter", &Definition::parameter},
                                                                {"pde", &Definition::pde},
                                                                {"time", &Definition::time},
                                                                {"experiments", &Definition::experiments},
                                                                {"prior", &Definition::prior},
                                                                {"data", &Definition::data},
                                                                {"misfit", &Definition::misfit},
                                                                {"map", &Definition::map},
                                                                {"laplace", &Definition::laplace},
                                                                {"predict", &Definition::predict},
                                                                {"mcmc", &Definition::mcmc},
                                                                {"solver", &Definition::solver},
                                                                {"output", &Definition::output}});

Value::Content content_of(nb::handle content) {
  if (nb::isinstance<nb::bool_>(content)) return nb::cast<bool>(content);
  if (nb::isinstance<nb::int_>(content)) return nb::cast<std::int64_t>(content);
  if (nb::isinstance<nb::float_>(content)) return nb::cast<double>(content);
  if (nb::isinstance<nb::str>(content)) return text_of(content);
  if (nb::isinstance<nb::list>(content)) {
    Value::List list;
    for (const nb::handle entry : content) list.push_back(nb::cast<const Value&>(entry));
    return list;
  }
  if (nb::isinstance<nb::dict>(content)) {
    Named table;
    for (const auto [key, entry] : nb::borrow<nb::dict>(content)) {
      table.emplace_back(text_of(key), nb::cast<const Value&>(entry));
    }
    return table;
  }
  return std::make_shared<const Array>(array_of(nb::cast<NumbersIn>(content)));
}

/// (content, place, folder) of what a file can hold.
nb::tuple unpacked(const Value& value) {
  const Value::Content& content = value.content();
  nb::object plain = nb::none();
  if (const auto* flag = std::get_if<bool>(&content)) plain = nb::cast(*flag);
  if (const auto* number = std::get_if<std::int64_t>(&content)) plain = nb::cast(*number);
  if (const auto* number = std::get_if<double>(&content)) plain = nb::cast(*number);
  if (const auto* text = std::get_if<std::string>(&content)) plain = to_str(*text);
  if (const auto* list = std::get_if<Value::List>(&content)) {
    plain = nb::list();
    for (const Value& entry : *list) plain.attr("append")(unpacked(entry));
  }
  if (const auto* table = std::get_if<Named>(&content)) {
    plain = nb::dict();
    for (const auto& [key, entry] : *table) plain[to_str(key)] = unpacked(entry);
  }
  return nb::make_tuple(plain, to_str(value.place()), to_str(value.folder().native()));
}

nb::dict load_tables(nb::handle file, const nb::list& overrides) {
  std::vector<std::string> assignments;
  for (const nb::handle assignment : overrides) assignments.push_back(text_of(assignment));
  const Definition definition = load(text_of(file), assignments);
  nb::dict result;
  for (const auto& [key, member] : tables) {
    if ((definition.*member).is_given()) result[key] = unpacked(definition.*member);
  }
  return result;
}

void make_definition(Definition* self, const nb::dict& given, nb::handle place) {
  Definition definition{.place = text_of(place)};
  for (const auto& [key, member] : tables) {
    if (given.contains(key)) definition.*member = nb::cast<const Value&>(given[key]);
  }
  new (self) Definition(std::move(definition));
}

bool is_mpi_running() {
  int started = 0, ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  return started != 0 && ended == 0;
}

void make_hardware(Hardware* self, const nb::dict& given) {
  Hardware request{.device = text_of(given["device"]),
                   .solves = text_of(given["solves"]),
                   .threads = nb::cast<std::optional<int>>(given["threads"]),
                   .device_memory = text_of(given["device_memory"]),
                   .reserve_memory = nb::cast<bool>(given["reserve_memory"]),
                   .chunk_cells = nb::cast<std::size_t>(given["chunk_cells"]),
                   .groups = nb::cast<int>(given["groups"])};
  if (const auto handle = nb::cast<std::optional<MPI_Fint>>(given["communicator"])) {
    if (!is_mpi_running()) {
      throw InputError("the communicator is not of a running MPI; mpi4py must be built with the MPI that infem uses");
    }
    request.communicator = MPI_Comm_f2c(*handle);
  }
  new (self) Hardware(std::move(request));
}

nb::tuple to_tuple(const Report& report) {
  return nb::make_tuple(to_str(report.text), to_str(report.json), to_str(report.failure));
}

}  // namespace

void bind_definition(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def("__init__", [](Value* self, nb::handle content, nb::handle place, nb::handle folder) {
        new (self) Value(content_of(content), text_of(place), text_of(folder));
      });
  module.def("function", [](std::size_t number, bool is_of_nodes, nb::handle place) {
    return Value(is_of_nodes ? Value::Content(node_function(number)) : Value::Content(traced_function(number)),
                 text_of(place), {});
  });
  nb::class_<Definition>(module, "Definition").def("__init__", make_definition);
  nb::class_<Hardware>(module, "Hardware").def("__init__", make_hardware);

  module.def("load", load_tables);
  module.def("run", [](const Definition& definition, const Hardware& request, nb::handle folder, const nb::dict& how) {
    const std::string path = text_of(folder);
    RunOptions options{.resume = nb::cast<bool>(how["resume"]),
                       .overwrite = nb::cast<bool>(how["overwrite"]),
                       .checkpoints = nb::cast<bool>(how["checkpoints"])};
    if (!how["checkpoint_seconds"].is_none()) options.checkpoint_seconds = nb::cast<double>(how["checkpoint_seconds"]);
    return to_tuple(in_library([&] { return run(definition, path, request, call_log(), options); }));
  });
  module.def("read_stored", [](nb::handle folder, nb::handle stage) {
    const std::string path = text_of(folder), name = text_of(stage);
    nb::dict arrays;
    for (auto& [key, array] : in_library([&] { return read_stored(path, name); })) {
      arrays[to_str(key)] = to_numpy(std::move(array));
    }
    return arrays;
  });
  module.def("plan", [](const Definition& definition, const Hardware& request) {
    return to_tuple(in_library([&] { return plan(definition, request, call_log()); }));
  });
  module.def("hardware", [](const Hardware& request) {
    return to_dict(in_library([&] { return hardware(request, call_log()); }));
  });
  module.def("world_rank", []() -> std::optional<int> {
    if (!is_mpi_running()) return std::nullopt;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
  });
  module.def("leave_after_error", leave_after_error);
  module.def("version", [] { return to_str(version()); });
}

}  // namespace infem::python
