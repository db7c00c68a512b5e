adstate_test(access CONCURRENT LINK access)
adstate_fuzzer(signature LINK access)
