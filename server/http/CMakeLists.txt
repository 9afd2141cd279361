file(GLOB routes CONFIGURE_DEPENDS routes/*.c)
hf_module(http
  SOURCES
    dispatch.c exchange.c json.c linger.c listener.c page.c params.c plots.c push.c response.c routes.c server.c
    ${routes}
  PUBLIC hf_base
  PRIVATE hf_ingest hf_present $<TARGET_NAME_IF_EXISTS:hf_query> hf_store PkgConfig::JANSSON PkgConfig::MHD Threads::Threads)
hf_embed(hf_http hf_page_style ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
hf_embed(hf_http hf_openapi_document ${CMAKE_CURRENT_SOURCE_DIR}/openapi.json)
if(NOT TARGET hf_query)
  target_include_directories(hf_http PRIVATE ${PROJECT_SOURCE_DIR}/server)
  target_link_options(hf_http INTERFACE -no-pie -Wl,--unresolved-symbols=ignore-in-object-files)
endif()
