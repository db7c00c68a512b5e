adstate_test(store_remote LINK store_remote)
adstate_fuzzer(stored_format LINK store_remote)
