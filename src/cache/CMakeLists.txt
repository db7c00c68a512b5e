adstate_library(cache PUBLIC access config store PRIVATE crypto settings PACKAGES libsodium simdjson zlib)
