adstate_library(store PUBLIC base metrics net)
