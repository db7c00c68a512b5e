adstate_library(edge PUBLIC access consent geo identity PRIVATE crypto eids_script settings transfer
                PACKAGES simdjson)
target_link_libraries(edge INTERFACE PkgConfig::edge_packages) # For json_body.h.
