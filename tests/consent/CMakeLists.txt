adstate_test(consent LINK consent)
adstate_fuzzer(consent LINK consent)
