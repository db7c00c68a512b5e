adstate_library(settings PUBLIC config http)
