adstate_test(store_redis CONCURRENT LINK store_redis store_contract)
adstate_fuzzer(resp LINK store_redis)
