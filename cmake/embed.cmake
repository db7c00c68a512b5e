file(READ ${file} text)
configure_file(${CMAKE_CURRENT_LIST_DIR}/embed.cc.in ${output} @ONLY)
