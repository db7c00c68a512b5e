adstate_library(identity PUBLIC config http store PRIVATE crypto settings PACKAGES simdjson libxxhash)
