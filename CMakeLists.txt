cmake_minimum_required(VERSION 3.25)
project(adstate VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
# A folder compiles as one unit: most of the time would otherwise go to reading the same headers again.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-designated-field-initializers
                    -fstack-protector-strong)
add_link_options(LINKER:-z,relro,-z,now LINKER:--as-needed)

set(ADSTATE_SANITIZERS "" CACHE STRING "The value of -fsanitize")
if(ADSTATE_SANITIZERS)
  add_compile_options(-fsanitize=${ADSTATE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${ADSTATE_SANITIZERS})
endif()

include(CTest)
include(GNUInstallDirs)
include(cmake/targets.cmake)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Each folder declares its own target and what it may depend on.
set(folders src/* src/store/* clients/cpp packaging)
if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  list(APPEND folders tests/* bench bench/*)
endif()
list(TRANSFORM folders APPEND /CMakeLists.txt)
file(GLOB lists CONFIGURE_DEPENDS ${folders})
foreach(list_file IN LISTS lists)
  cmake_path(GET list_file PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
