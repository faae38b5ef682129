bin_PROGRAMS += bin/tern-info
bin_tern_info_SOURCES = %D%/tern_info.cpp
bin_tern_info_LDADD = libnetmod.la libbase.la
