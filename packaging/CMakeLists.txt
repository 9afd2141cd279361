# What is installed beside the programs and the library, and the packages that hold it all.

# hf_install_manual(<program> <component>) makes pages of the program's --help, which it cannot do for another machine.
function(hf_install_manual program component)
  if(CMAKE_CROSSCOMPILING)
    return()
  endif()
  set(pages ${CMAKE_CURRENT_BINARY_DIR}/${program})
  add_custom_command(OUTPUT ${pages}/${program}.1.gz
                     COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/write-manual $<TARGET_FILE:${program}> ${pages}
                     DEPENDS ${program} write-manual manual.awk
                     COMMENT "Writing the manual of ${program}"
                     VERBATIM)
  add_custom_target(${program}-manual ALL DEPENDS ${pages}/${program}.1.gz)
  install(DIRECTORY ${pages}/ DESTINATION share/man/man1 COMPONENT ${component})
endfunction()

# hf_install_notices(<component> <npm licence>...) joins the notices of others' code that is compiled into it.
function(hf_install_notices component)
  file(READ notices/libiberty.txt libiberty)
  set(text "heapfleet-${component} contains these works of others.\n")
  foreach(file ${ARGN})
    cmake_path(GET file PARENT_PATH package)
    string(REGEX REPLACE ".*/node_modules/" "" package ${package})
    file(READ ${file} licence)
    string(APPEND text "\n== ${package}, in the dashboard ==\n\n${licence}")
  endforeach()
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${component}/copyright "${text}\n${libiberty}")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${component}/copyright DESTINATION share/doc/heapfleet-${component}
          COMPONENT ${component})
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS notices/libiberty.txt)
set(units ${PROJECT_SOURCE_DIR}/deploy/systemd)

hf_install_manual(heapfleet-uplink agent)
hf_install_notices(agent)
install(FILES ${units}/heapfleet-uplink@.service DESTINATION lib/systemd/system COMPONENT agent)

if(NOT HEAPFLEET_AGENT_ONLY)
  hf_install_manual(heapfleet server)
  hf_install_notices(server ${HF_DASHBOARD_LICENCES})
  install(FILES ${units}/heapfleet.service DESTINATION lib/systemd/system COMPONENT server)
  install(FILES completion/heapfleet.bash DESTINATION share/bash-completion/completions RENAME heapfleet COMPONENT server)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(Packages.cmake)
endif()
