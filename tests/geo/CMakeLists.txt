adstate_test(geo CONCURRENT LINK geo)
