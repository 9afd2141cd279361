# hf_embed(<target> <symbol> <file>...) compiles text files, joined, into the target as `const char <symbol>[]`,
# ending with NUL.
function(hf_embed target symbol)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  foreach(file ${ARGN})
    file(READ ${file} more HEX)
    string(APPEND digits ${more})
  endforeach()
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," characters "${digits}")
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} CONTENT "const char ${symbol}[] = {${characters}0};\n" @ONLY)
  target_sources(${target} PRIVATE ${source})
endfunction()
