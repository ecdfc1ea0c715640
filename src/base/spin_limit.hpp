#pragma once

namespace infem {

/// GCC's OpenMP threads spin for milliseconds before they sleep, so a run that shares its cores with another program
/// can take tens of times as long. The limit is read before main starts, so this sets it and starts the program again,
/// unless the user has chosen a limit or a policy. Call it first in main.
void restart_with_short_spins(char** arguments);

}  // namespace infem
