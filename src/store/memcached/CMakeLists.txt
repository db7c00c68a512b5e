adstate_library(store_memcached PUBLIC store_remote PRIVATE settings PACKAGES zlib)
