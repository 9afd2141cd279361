file(GLOB routes CONFIGURE_DEPENDS routes/*.c)
hf_module(http
  SOURCES
    access.c access_site.c beside.c clients.c clustered.c dispatch.c exchange.c flame.c footprint.c handshakes.c janitor.c
    json.c keyring.c linger.c listener.c pace.c page.c params.c plots.c push.c response.c routes.c secrets.c server.c tls.c
    upload.c ${routes}
  PUBLIC hf_base hf_cluster hf_naming hf_store
  PRIVATE hf_backup hf_compare hf_dashboard hf_export hf_formats hf_ingest hf_present hf_pyroscope hf_query
          PkgConfig::JANSSON PkgConfig::MHD Threads::Threads)
target_link_libraries(hf_http PRIVATE hf_endpoint hf_federation PkgConfig::GNUTLS)
hf_embed(hf_http hf_page_style ${CMAKE_CURRENT_SOURCE_DIR}/page.css)
file(GLOB openapi_parts CONFIGURE_DEPENDS openapi/*.json)
hf_embed(hf_http hf_openapi_parts ${openapi_parts})
