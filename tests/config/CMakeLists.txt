adstate_test(config LINK config)
adstate_fuzzer(config LINK config)
