#pragma once

#include "app/command.h"

namespace adstate::app {

// put, get and keygen.
void add_client_commands(CLI::App& program);

}  // namespace adstate::app
