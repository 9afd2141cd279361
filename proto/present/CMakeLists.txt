hf_module(present SOURCES comparison.c evidence.c fields.c markdown.c names.c text.c times.c
  PUBLIC hf_base PkgConfig::GLIB PkgConfig::JANSSON)
