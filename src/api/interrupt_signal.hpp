#pragma once

namespace infem::api {

/// Whether an `Interruptible` lives.
bool is_interruptible();

}  // namespace infem::api
