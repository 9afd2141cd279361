# hf_embed(<target> <symbol> <file>...) compiles text files, joined, into the target as `const char <symbol>[]`,
# ending with NUL. The build may make the files.
function(hf_embed target symbol)
  list(TRANSFORM ARGN REPLACE "(.+)" "\".incbin \\\\\"\\1\\\\\"\\\\n\"" OUTPUT_VARIABLE lines)
  list(JOIN lines "\n" lines)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".pushsection .rodata\n.globl @symbol@\n.hidden @symbol@\n@symbol@:\n"
@lines@
".byte 0\n.popsection");
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${target} PRIVATE ${source})
endfunction()
