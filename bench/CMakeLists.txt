# The programs that bench/run measures. Without -fno-builtin the compiler would remove their allocations.
foreach(program calls forest pairs stopwatch trickle)
  add_executable(bench_${program} programs/${program}.c)
  target_compile_options(bench_${program} PRIVATE -O2 -fno-builtin)
  set_target_properties(bench_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()
target_compile_options(bench_forest PRIVATE -O0) # It would merge the functions, and jump between them.
target_link_libraries(bench_calls PRIVATE hf_agent)
target_link_libraries(bench_pairs PRIVATE Threads::Threads)

add_library(pass_through MODULE programs/pass_through.c)
target_compile_options(pass_through PRIVATE -O2 -fno-plt)
set_target_properties(pass_through PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

if(HF_CACHED_UNWINDER)
  add_executable(walks programs/walks.c)
  target_link_libraries(walks PRIVATE hf_unwind_guest unwind_reference)
  target_link_options(walks PRIVATE -static-libgcc)
endif()

add_executable(power programs/power.c)
target_link_libraries(power PRIVATE simulated_fleet)
hf_sanitize(power)

add_executable(bench_fleet fleet/code.c fleet/fill.c fleet/flood.c fleet/main.c fleet/process.c fleet/send.c)
target_link_libraries(bench_fleet PRIVATE hf_ingest PkgConfig::CURL m)
set_target_properties(bench_fleet PROPERTIES OUTPUT_NAME simulate)
hf_sanitize(bench_fleet)

add_executable(bench_floor programs/floor.c)
target_link_libraries(bench_floor PRIVATE PkgConfig::GLIB PkgConfig::LMDB PkgConfig::MHD)
set_target_properties(bench_floor PROPERTIES OUTPUT_NAME floor)
