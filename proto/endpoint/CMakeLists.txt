hf_module(endpoint SOURCES endpoint.c token_file.c PUBLIC hf_base PkgConfig::CURL PkgConfig::GLIB)
