adstate_library(test_support PUBLIC base net GTest::gmock PRIVATE crypto)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
