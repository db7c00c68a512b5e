add_executable(policy_bench policy_bench.cc)
target_include_directories(policy_bench PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(policy_bench PRIVATE identity)
# It counts in simulated time, so its result is the same on every machine and can be a test.
add_test(NAME policy_bench COMMAND policy_bench 20)
add_dependencies(unit_tests policy_bench)
