# `cpack` makes one tarball of everything, and a Debian package of each component.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_CONTACT "heapfleet maintainers" CACHE STRING "The packages' Maintainer, as `Name <address>`")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap allocation profiler for fleets of native services")
set(CPACK_PACKAGE_FILE_NAME heapfleet-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ
                                                WORLD_EXECUTE)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

# CPack would not name the package of an agent-only build after its one component.
get_cmake_property(CPACK_COMPONENTS_ALL COMPONENTS)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_AGENT_DESCRIPTION
    "The library that samples a process's allocations, its header, and the uplink\nthat sends them to a server.")
# With these, the package of a service that links the agent gets its dependency from dpkg-shlibdeps.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_SERVER_DESCRIPTION "The heapfleet command: the server with its dashboard, and its clients.")
# `heapfleet run` loads the agent.
set(CPACK_DEBIAN_SERVER_PACKAGE_DEPENDS "heapfleet-agent (= ${PROJECT_VERSION})")

include(CPack)
