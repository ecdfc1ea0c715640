#pragma once

#include <string>

namespace infem {

/// A library found at run time. It stays loaded, because drivers leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Throws ResourceError with the loader's reason.
  explicit SharedLibrary(std::string name);

  /// Throws ResourceError if the library lacks the function.
  template <class Function>
  void bind(Function*& pointer, const char* name) const {
    pointer = reinterpret_cast<Function*>(find(name));
  }

 private:
  [[nodiscard]] void* find(const char* name) const;

  std::string name_;
  void* handle_;
};

/// The value of an environment variable; empty if it is not set.
std::string environment_variable(const char* name);

}  // namespace infem
