find_package(CLI11 REQUIRED)
find_package(Git)
set(revision not-set)
if(Git_FOUND)
  execute_process(COMMAND ${GIT_EXECUTABLE} -C ${PROJECT_SOURCE_DIR} rev-parse --verify --quiet HEAD
                  OUTPUT_VARIABLE head OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(head AND CMAKE_BUILD_TYPE STREQUAL "Release")
    set(revision ${head})
  endif()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(adstate ${sources})
target_compile_definitions(adstate PRIVATE ADSTATE_VERSION="${PROJECT_VERSION}" ADSTATE_REVISION="${revision}")
# CLI11 is slow to compile, so only the commands see it.
file(GLOB commands CONFIGURE_DEPENDS main.cc *command*.cc)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP server)
set_source_files_properties(${commands} PROPERTIES UNITY_GROUP commands)
set_target_properties(adstate PROPERTIES UNITY_BUILD_MODE GROUP)
target_link_libraries(adstate PRIVATE CLI11::CLI11 server_libraries
                                      adstate_client)
install(TARGETS adstate)
