adstate_library(store_contract PUBLIC test_support store config GTest::gtest PRIVATE crypto rapidcheck)
target_compile_options(store_contract PRIVATE -O0) # Optimising assertions takes longer than running them.
