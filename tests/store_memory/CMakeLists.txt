adstate_test(store_memory CONCURRENT LINK store_memory store_contract workload crypto)
