hf_module(present SOURCES fields.c text.c PUBLIC hf_base PkgConfig::GLIB PkgConfig::JANSSON)
