#include <csignal>
#include <utility>

#include "python/bindings.hpp"

// From Python into the library, and from there back into a user's functions.
namespace infem::python {
namespace {

struct ThreadState {
  nb::handle call;  // borrowed from the Python frame that is in the library
  bool takes_signal = false, is_verbose = false;
  struct sigaction python_action{};
  const Names* names = nullptr;

  static ThreadState& get() {
    thread_local ThreadState state;
    return state;
  }
};

/// Gives Ctrl-C back to Python while a user's function runs, since that may be the endless loop.
class PythonTakesSignal {
 public:
  PythonTakesSignal() {
    if (takes_signal_) sigaction(SIGINT, &ThreadState::get().python_action, &library_action_);
  }
  PythonTakesSignal(const PythonTakesSignal&) = delete;
  PythonTakesSignal& operator=(const PythonTakesSignal&) = delete;
  ~PythonTakesSignal() {
    if (takes_signal_) sigaction(SIGINT, &library_action_, nullptr);
  }

 private:
  bool takes_signal_ = ThreadState::get().takes_signal;
  struct sigaction library_action_{};
};

/// The call keeps a Python exception, to raise it again. The library, and so the other ranks, get an error of its own.
void in_python(const std::function<void(nb::handle call)>& work) {
  const nb::handle call = ThreadState::get().call;
  if (!call) throw std::logic_error("a Python function is needed outside a call from Python");
  const nb::gil_scoped_acquire lock;
  try {
    const PythonTakesSignal python_signal;
    work(call);
  } catch (const nb::python_error& error) {
    const std::string message = text_of(call.attr("keep_error")(error.value()));
    if (error.matches(PyExc_KeyboardInterrupt)) throw Interrupted(message);
    throw InputError(message);
  }
}

class CallLog final : public Log {
 public:
  void message(std::string_view lines) override {
    if (ThreadState::get().is_verbose) tell([&](nb::handle call) { call.attr("message")(to_str(lines)); });
  }
  void warning(std::string_view text) override {
    tell([&](nb::handle call) { call.attr("warning")(to_str(text)); });
  }
  void progress(std::string_view task, std::int64_t done, std::int64_t total) override {
    if (ThreadState::get().is_verbose) tell([&](nb::handle call) { call.attr("progress")(to_str(task), done, total); });
  }

 private:
  static void tell(const std::function<void(nb::handle call)>& work) {
    const nb::handle call = ThreadState::get().call;
    if (!call) return;
    const nb::gil_scoped_acquire lock;
    try {
      work(call);
    } catch (const nb::python_error& error) {  // from a signal's handler, say; it is raised once the ranks are done
      call.attr("keep_error")(error.value());
    }
  }
};

class NamesInUse {
 public:
  explicit NamesInUse(const Names& names) : outer_(std::exchange(ThreadState::get().names, &names)) {}
  NamesInUse(const NamesInUse&) = delete;
  NamesInUse& operator=(const NamesInUse&) = delete;
  ~NamesInUse() { ThreadState::get().names = outer_; }

 private:
  const Names* outer_;
};

}  // namespace

void run_in_library(const std::function<void()>& work) {
  ThreadState& state = ThreadState::get();
  if (state.takes_signal) sigaction(SIGINT, nullptr, &state.python_action);
  const nb::gil_scoped_release unlock;
  const Interruptible interruptible(state.takes_signal);
  work();
}

Function traced_function(std::size_t number) {
  return [number](const Names& names) {
    const NamesInUse in_use(names);
    Traced result;
    in_python([&](nb::handle call) { result = traced_of(call.attr("functions")[number](names.dimension())); });
    return result;
  };
}

NodeFunction node_function(std::size_t number) {
  return {[number](const Array& points) {
    Array result;
    in_python([&](nb::handle call) {
      result = array_of(nb::cast<NumbersIn>(call.attr("functions")[number](to_numpy(points))));
    });
    return result;
  }};
}

Callback newton_callback(std::size_t number) {
  return [number](const NewtonStep& step, const Numbers& parameter) {
    bool goes_on = true;
    in_python([&](nb::handle call) {
      goes_on = nb::cast<bool>(call.attr("functions")[number](to_dict(step), to_numpy(parameter)));
    });
    return goes_on;
  };
}

std::shared_ptr<Log> call_log() { return std::make_shared<CallLog>(); }

void bind_calls(nb::module_& module) {
  module.def("enter", [](nb::handle call, bool takes_signal, bool is_verbose) {
    ThreadState& state = ThreadState::get();
    state.call = call;
    state.takes_signal = takes_signal;
    state.is_verbose = is_verbose;
  });
  module.def("leave", [] { ThreadState::get().call = {}; });
  module.def("named", [](nb::handle name) {
    const Names* names = ThreadState::get().names;
    if (names == nullptr) throw InputError("no function is being traced");
    return to_entries((*names)[text_of(name)]);
  });
}

}  // namespace infem::python
