pkg_check_modules(identity_test_packages REQUIRED QUIET IMPORTED_TARGET simdjson)
adstate_test(identity CONCURRENT LINK identity transfer PkgConfig::identity_test_packages)
adstate_fuzzer(eids LINK identity PkgConfig::identity_test_packages)
adstate_fuzzer(record LINK identity transfer)
