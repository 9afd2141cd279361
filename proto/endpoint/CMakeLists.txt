hf_module(endpoint SOURCES endpoint.c PUBLIC hf_base PkgConfig::CURL PkgConfig::GLIB)
