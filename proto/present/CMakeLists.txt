hf_module(present SOURCES comparison.c fields.c text.c PUBLIC hf_base PkgConfig::GLIB PkgConfig::JANSSON)
