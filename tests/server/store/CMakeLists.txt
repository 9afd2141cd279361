hf_test(test_packed LIBS hf_store)

add_library(store_world STATIC answers.c world.c)
target_include_directories(store_world PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(store_world PUBLIC hf_ingest hf_query PkgConfig::CMOCKA PkgConfig::LMDB PkgConfig::ZSTD)
hf_sanitize(store_world)
foreach(job deletion disk_budget expiry quotas retention rollups)
  hf_test(test_${job} LIBS store_world)
endforeach()
