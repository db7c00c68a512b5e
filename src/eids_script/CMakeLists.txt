find_program(ESBUILD esbuild REQUIRED)
set(web ${PROJECT_SOURCE_DIR}/web)
set(script ${CMAKE_CURRENT_BINARY_DIR}/eids.js)
file(GLOB modules CONFIGURE_DEPENDS ${web}/eids/*.ts)
add_custom_command(
  OUTPUT ${script} DEPENDS ${web}/eids.ts ${modules}
  COMMAND ${ESBUILD} ${web}/eids.ts --bundle --minify --target=es2018 --log-level=warning --outfile=${script})

add_library(eids_script STATIC)
target_include_directories(eids_script PUBLIC ${PROJECT_SOURCE_DIR}/src)
adstate_embed(eids_script ${script} kEidsScript)
