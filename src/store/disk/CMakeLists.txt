adstate_library(store_disk PUBLIC store config PRIVATE crypto PACKAGES rocksdb)
