add_library(eids_script STATIC)
target_include_directories(eids_script PUBLIC ${PROJECT_SOURCE_DIR}/src)
adstate_embed_script(eids_script web/eids.ts kEidsScript)
