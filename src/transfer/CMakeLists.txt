adstate_library(transfer PUBLIC identity PACKAGES simdjson)
