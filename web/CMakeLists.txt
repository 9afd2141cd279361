# hf_dashboard holds the bundle as hf_dashboard_script and hf_dashboard_style. Both are empty without the dashboard.
add_library(hf_dashboard STATIC)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/dashboard)
set(packages ${CMAKE_CURRENT_BINARY_DIR}/node_modules)

# Packages go into the build tree, once for each lock file.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS package-lock.json)
file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json lock_hash)
if(HEAPFLEET_DASHBOARD AND NOT EXISTS ${packages}/.${lock_hash})
  file(COPY package.json package-lock.json DESTINATION .)
  execute_process(COMMAND npm ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --fetch-retries=1
                  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                  RESULT_VARIABLE failure OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(NOT failure)
    file(TOUCH ${packages}/.${lock_hash})
  elseif(HEAPFLEET_WERROR)
    message(FATAL_ERROR "The dashboard needs npm and its packages; `npm ci` gave: ${failure}\n${complaint}")
  else()
    message(WARNING "Building without the dashboard, since `npm ci` gave: ${failure}\n${complaint}")
  endif()
endif()

if(NOT HEAPFLEET_DASHBOARD OR NOT EXISTS ${packages}/.${lock_hash})
  hf_embed(hf_dashboard hf_dashboard_script)
  hf_embed(hf_dashboard hf_dashboard_style)
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*)
add_custom_command(
  OUTPUT ${bundle}.js ${bundle}.css
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${packages} ${packages}/.bin/esbuild src/main.tsx --bundle --minify
          --target=es2022 --log-level=warning --outfile=${bundle}.js
  DEPENDS ${sources} package-lock.json tsconfig.json
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMENT "Bundling the dashboard"
  VERBATIM)
hf_embed(hf_dashboard hf_dashboard_script ${bundle}.js)
hf_embed(hf_dashboard hf_dashboard_style ${bundle}.css)

# Each package but the bundler is in the bundle, so its licence ships with the server.
file(GLOB licences ${packages}/*/LICEN[CS]E* ${packages}/@*/*/LICEN[CS]E*)
list(FILTER licences EXCLUDE REGEX "/node_modules/@?esbuild/")
set(HF_DASHBOARD_LICENCES ${licences} PARENT_SCOPE)
