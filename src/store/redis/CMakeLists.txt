adstate_library(store_redis PUBLIC store_remote PRIVATE settings)
