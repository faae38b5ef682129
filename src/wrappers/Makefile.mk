EXTRA_DIST += src/wrappers/mpicc.in src/wrappers/tern.pc.in
dist_man_MANS += src/wrappers/mpicc.1

# The other names that users and build tools look for, as LINK:TARGET. Programs built against
# Debian's MPICH ask for libmpich.so.12, and those built for early standard ABIs for version 0.
BIN_LINKS = mpic++:mpicxx mpiCC:mpicxx
LIB_LINKS = libmpich.so:libmpi.so.12 libmpich.so.12:libmpi.so.12 libmpi_abi.so.0:libmpi_abi.so.1 \
  $(patsubst %,pkgconfig/%.pc:tern.pc,mpi mpi-c mpi-cxx mpich ompi ompi-c ompi-cxx)
link_names = $(foreach link,$(2),"$(1)/$(firstword $(subst :, ,$(link)))")

# $(call write_wrappers,BIN,LIB,INCLUDE) adds to a tree with those folders. Paths in what it writes
# are relative, so it serves both the build tree and an installation.
write_wrappers = set -e; \
  fill() { \
    from=$$1; template=$$2; target=$$from/$$3; mode=$$4; library=$$5; shift 5; \
    $(MKDIR_P) "$${target%/*}"; rm -f "$$target"; \
    sed -e 's|@''VERSION@|$(VERSION)|' -e "s|@LIBRARY@|$$library|" "$$@" \
      -e "s|@TO_LIB@|$$(realpath -m --relative-to="$$from" "$(2)")|" \
      -e "s|@TO_INCLUDE@|$$(realpath -m --relative-to="$$from" "$(3)")|" \
      $(srcdir)/src/wrappers/$$template > "$$target"; \
    chmod $$mode "$$target"; \
  }; \
  wrapper() { \
    fill "$(1)" mpicc.in $$1 755 $$2 \
      -e "s|@LANGUAGE@|$$3|; s|@COMPILER_VARIABLE@|$$4|g; s|@COMPILER@|$$5|"; \
  }; \
  for abi in '' _abi; do \
    wrapper mpicc$$abi mpi$$abi C CC '$(strip $(CC) $(SANITIZE))'; \
    wrapper mpicxx$$abi mpi$$abi C++ CXX '$(strip $(CXX) $(SANITIZE))'; \
  done; \
  $(fortran_wrappers) \
  fill "$(2)" tern.pc.in pkgconfig/tern.pc 644 mpi -e 's|@HEADERS@||'; \
  fill "$(2)" tern.pc.in pkgconfig/tern-abi.pc 644 mpi_abi -e 's|@HEADERS@|/tern/abi|'; \
  for link in $(BIN_LINKS); do ln -sf $$(echo $$link | cut -d: -f2) "$(1)/$${link%:*}"; done; \
  for link in $(LIB_LINKS); do ln -sf $$(echo $$link | cut -d: -f2) "$(2)/$${link%:*}"; done

# $(call wrapper_files,BIN,LIB)
wrapper_files = $(call link_names,$(1),mpicc mpicxx mpicc_abi mpicxx_abi $(BIN_LINKS)) \
  $(call link_names,$(2),pkgconfig/tern.pc pkgconfig/tern-abi.pc $(LIB_LINKS)) $(fortran_wrapper_files)

# Links give the build tree the installed layout.
LINKED_LIBS = libmpi.so libmpi.so.12 libmpi_abi.so libmpi_abi.so.1
LINKED_INCLUDES = $(srcdir)/src/include/mpi.h $(srcdir)/src/include/mpi-ext.h
noinst_SCRIPTS = bin/mpicc
bin/mpicc: src/wrappers/mpicc.in src/wrappers/tern.pc.in Makefile
	$(AM_V_GEN)$(call write_wrappers,bin,lib,include)
	@$(MKDIR_P) include/tern
	@ln -sfr $(LINKED_INCLUDES) include/
	@ln -sfr $(srcdir)/src/include/tern/mpi_defs.h src/include/tern/mpi_functions.h include/tern/
	@ln -sfr $(srcdir)/src/include/mpi-ext.h src/include/tern/abi/
	@ln -sfr src/include/tern/abi include/tern/
	@ln -sf $(addprefix .libs/,$(LINKED_LIBS)) lib/

CLEANFILES += $(call wrapper_files,bin,lib) $(addprefix lib/,$(LINKED_LIBS)) \
  $(addprefix include/,$(notdir $(LINKED_INCLUDES))) include/tern/abi \
  include/tern/mpi_defs.h include/tern/mpi_functions.h

install-exec-hook: install-wrappers
uninstall-hook: uninstall-wrappers
.PHONY: install-wrappers uninstall-wrappers
install-wrappers:
	@$(call write_wrappers,$(DESTDIR)$(bindir),$(DESTDIR)$(libdir),$(DESTDIR)$(includedir))
uninstall-wrappers:
	rm -f $(call wrapper_files,$(DESTDIR)$(bindir),$(DESTDIR)$(libdir))
