adstate_fuzzer(java_config LINK java_config)
