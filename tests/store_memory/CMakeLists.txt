adstate_test(store_memory CONCURRENT LINK store_memory store_contract workload crypto)
adstate_fuzzer(snapshot_items LINK store_memory)
