hf_test(test_sampler LIBS hf_probe_guest)
hf_test(test_ticker LIBS hf_probe_guest m)
hf_test(test_heap_table LIBS hf_probe_guest PkgConfig::GLIB)
hf_test(test_live_table LIBS hf_probe_guest Threads::Threads)

# What the host's threads share, compiled afresh under ThreadSanitizer: all of the probe but its hooks.
if(NOT HEAPFLEET_SANITIZE)
  set(probe ${PROJECT_SOURCE_DIR}/agent/probe)
  hf_test(test_recording_races SOURCES ${probe}/complain.c ${probe}/instance.c ${probe}/key_map.c ${probe}/launch.c
          ${probe}/live_table.c ${probe}/lock.c ${probe}/modules.c ${probe}/record.c ${probe}/sites.c ${probe}/work.c
          ${PROJECT_SOURCE_DIR}/agent/ledger/writer.c ${PROJECT_SOURCE_DIR}/proto/summary/sketch.c
          ${probe}/lifetimes.c ${PROJECT_SOURCE_DIR}/agent/ledger/writer_lifetimes.c
          ${PROJECT_SOURCE_DIR}/agent/ledger/writer_timeline.c
          ${probe}/collector.c ${probe}/heap_record.c ${probe}/heap_table.c ${probe}/heaps.c ${probe}/label_table.c
          ${probe}/labels.c ${probe}/sites_labelled.c ${PROJECT_SOURCE_DIR}/agent/ledger/writer_calls.c
          LIBS hf_ledger hf_probe_guest Threads::Threads)
  target_include_directories(test_recording_races PRIVATE ${PROJECT_SOURCE_DIR}/agent/include)
  # The ledger's fences are for another process, which ThreadSanitizer does not see.
  target_compile_options(test_recording_races PRIVATE -fsanitize=thread $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
  target_link_options(test_recording_races PRIVATE -fsanitize=thread)
endif()

add_subdirectory(hosts)
