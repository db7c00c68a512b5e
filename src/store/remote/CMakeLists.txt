adstate_library(store_remote PUBLIC store config crypto PACKAGES libzstd snappy simdjson)
