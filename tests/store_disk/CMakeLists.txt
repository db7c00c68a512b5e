pkg_check_modules(test_rocksdb REQUIRED QUIET IMPORTED_TARGET rocksdb)
adstate_test(store_disk CONCURRENT LINK store_disk store_contract crypto PkgConfig::test_rocksdb)
set_tests_properties(store_disk PROPERTIES
                     ENVIRONMENT TSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/tsan-suppressions.txt)
