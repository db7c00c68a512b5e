adstate_test(base CONCURRENT LINK crypto metrics access store)
