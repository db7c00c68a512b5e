adstate_library(status_page PUBLIC http)
adstate_embed(status_page ${PROJECT_SOURCE_DIR}/web/status/index.html kStatusHtml)
adstate_embed(status_page ${PROJECT_SOURCE_DIR}/web/status/style.css kStatusStyle)
adstate_embed_script(status_page web/status/main.ts kStatusScript)
