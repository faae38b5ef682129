EXTRA_DIST += src/wrappers/mpicc.in src/wrappers/tern.pc.in
dist_man_MANS += src/wrappers/mpicc.1

# $(call write_wrappers,BIN,LIB,INCLUDE) adds to a tree with those folders. Paths in what it writes
# are relative, so it serves both the build tree and an installation.
write_wrappers = set -e; \
  fill() { \
    from=$$1; template=$$2; target=$$from/$$3; shift 3; \
    $(MKDIR_P) "$${target%/*}"; rm -f "$$target"; \
    sed -e 's|@''VERSION@|$(VERSION)|' "$$@" \
      -e "s|@TO_LIB@|$$(realpath -m --relative-to="$$from" "$(2)")|" \
      -e "s|@TO_INCLUDE@|$$(realpath -m --relative-to="$$from" "$(3)")|" \
      $(srcdir)/src/wrappers/$$template > "$$target"; \
  }; \
  fill "$(1)" mpicc.in mpicc \
    -e 's|@LANGUAGE@|C|; s|@COMPILER_VARIABLE@|CC|g; s|@COMPILER@|$(strip $(CC) $(SANITIZE))|'; \
  fill "$(1)" mpicc.in mpicxx \
    -e 's|@LANGUAGE@|C++|; s|@COMPILER_VARIABLE@|CXX|g; s|@COMPILER@|$(strip $(CXX) $(SANITIZE))|'; \
  fill "$(2)" tern.pc.in pkgconfig/tern.pc; \
  chmod 755 "$(1)/mpicc" "$(1)/mpicxx"; \
  chmod 644 "$(2)/pkgconfig/tern.pc"; \
  ln -sf mpicxx "$(1)/mpic++"; \
  ln -sf mpicxx "$(1)/mpiCC"; \
  ln -sf libmpi.so.12 "$(2)/libmpich.so.12"

# $(call wrapper_files,BIN,LIB). Programs built against Debian's MPICH ask for libmpich.so.12.
wrapper_files = "$(1)/mpicc" "$(1)/mpicxx" "$(1)/mpic++" "$(1)/mpiCC" "$(2)/libmpich.so.12" \
  "$(2)/pkgconfig/tern.pc"

# Links give the build tree the installed layout.
noinst_SCRIPTS = bin/mpicc
bin/mpicc: src/wrappers/mpicc.in src/wrappers/tern.pc.in Makefile
	$(AM_V_GEN)$(call write_wrappers,bin,lib,include)
	@$(MKDIR_P) include/tern
	@ln -sfr $(srcdir)/src/include/mpi.h include/
	@ln -sfr $(srcdir)/src/include/tern/mpi_defs.h src/include/tern/mpi_functions.h include/tern/
	@ln -sf .libs/libmpi.so .libs/libmpi.so.12 lib/

CLEANFILES += $(call wrapper_files,bin,lib) lib/libmpi.so lib/libmpi.so.12 include/mpi.h \
  include/tern/mpi_defs.h include/tern/mpi_functions.h

install-exec-hook: install-wrappers
uninstall-hook: uninstall-wrappers
.PHONY: install-wrappers uninstall-wrappers
install-wrappers:
	@$(call write_wrappers,$(DESTDIR)$(bindir),$(DESTDIR)$(libdir),$(DESTDIR)$(includedir))
uninstall-wrappers:
	rm -f $(call wrapper_files,$(DESTDIR)$(bindir),$(DESTDIR)$(libdir))
