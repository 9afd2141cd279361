hf_module(backup SOURCES archive_reader.c archive_writer.c backup.c restore.c PUBLIC hf_store PRIVATE hf_naming PkgConfig::ZSTD)
