#include <new>

#include "python/bindings.hpp"

namespace infem::python {
namespace {

void set_error(const char* type, std::string_view message) {
  PyErr_SetObject(nb::module_::import_("infem._errors").attr(type).ptr(), to_str(message).ptr());
}

void translate(const std::exception_ptr& error, void* /*payload*/) {
  try {
    std::rethrow_exception(error);
  } catch (const InputError& thrown) {
    set_error("InputError", thrown.what());
  } catch (const SolveError& thrown) {
    set_error("SolveError", thrown.what());
  } catch (const ResourceError& thrown) {
    set_error("ResourceError", thrown.what());
  } catch (const std::bad_alloc&) {  // as the other ranks hear of it
    set_error("ResourceError",
              "the host ran out of memory; use a coarser mesh or fewer vectors, or more memory or nodes");
  } catch (const Interrupted&) {
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  }
}

}  // namespace
}  // namespace infem::python

NB_MODULE(_core, module) {
  using namespace infem::python;
  nb::set_leak_warnings(
      false);  // Python does not free all that is alive at its exit, such as a daemon thread's objects
  nb::register_exception_translator(translate);
  bind_calls(module);
  bind_traced(module);
  bind_definition(module);
  bind_problem(module);
  bind_chains(module);
  bind_answers(module);
}
