adstate_library(workload PRIVATE base)
target_include_directories(workload PUBLIC ${PROJECT_SOURCE_DIR}/bench)
