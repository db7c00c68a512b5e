adstate_library(config PUBLIC base PACKAGES yaml-cpp)
