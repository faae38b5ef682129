AC_INIT([Tern MPI], [0.1.0], [], [tern])
AC_CONFIG_AUX_DIR([maint/build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([foreign no-dependencies subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2}" "${CXXFLAGS=-O2}" "${FCFLAGS=-O2}"
AC_USE_SYSTEM_EXTENSIONS
AC_PROG_CC
AC_PROG_CXX
TERN_FORTRAN
AM_PROG_AR
LT_INIT([disable-static])
AC_LANG([C++])
AM_PATH_PYTHON([3.9])
AC_PATH_PROG([CTEST], [ctest], [ctest])
AC_ARG_VAR([CCACHE], [compiler cache; by default ccache, if it is found])
AS_IF([test -z "${CCACHE+set}"], [AC_CHECK_PROGS([CCACHE], [ccache])])

PKG_CHECK_MODULES([FMT], [fmt >= 9])
PKG_CHECK_MODULES([JSON], [nlohmann_json >= 3.10])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2])
PKG_CHECK_MODULES([PMIX], [pmix >= 3], [],
  [AC_MSG_WARN([without PMIx's headers (Debian: libpmix-dev), PMIx launchers cannot run Tern])])
AC_ARG_WITH([libfabric],
  [AS_HELP_STRING([--without-libfabric], [leave out the ofi netmod, even if libfabric is found])])
HAVE_OFI=no
AS_IF([test "$with_libfabric" != no],
  [PKG_CHECK_MODULES([FABRIC], [libfabric >= 1.11], [HAVE_OFI=yes],
    [AS_IF([test -n "$with_libfabric"],
      [AC_MSG_ERROR([libfabric was not found (Debian: libfabric-dev; or set PKG_CONFIG_PATH)])])])])
AC_SUBST([HAVE_OFI])
AM_CONDITIONAL([WITH_OFI], [test $HAVE_OFI = yes])
PKG_CHECK_MODULES([GTEST], [gtest_main], [],
  [AC_MSG_WARN([GoogleTest was not found; 'make check' needs it (Debian: libgtest-dev)])])

AC_ARG_ENABLE([lto],
  [AS_HELP_STRING([--disable-lto], [link quickly, at some cost in message latency])])
AS_IF([test "$enable_lto" != no], [LTO_FLAGS=-flto=auto])
AC_SUBST([LTO_FLAGS])

AC_ARG_ENABLE([tracking],
  [AS_HELP_STRING([--disable-tracking], [leave out the queue figures and the traffic statistics])])
AC_SUBST([HAVE_TRACKING], [yes])
AS_IF([test "$enable_tracking" = no],
  [HAVE_TRACKING=no CPPFLAGS="$CPPFLAGS -DTERN_WITHOUT_TRACKING"])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
WARNING_FLAGS='-Wall -Wextra'
AS_IF([test "$enable_werror" = yes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
AC_SUBST([WARNING_FLAGS])

AC_ARG_ENABLE([sanitize],
  [AS_HELP_STRING([--enable-sanitize=address|thread],
    [check at run time with AddressSanitizer and UBSan, or with ThreadSanitizer])])
# Libtool links C++ libraries with -nostdlib, so the sanitizers' own libraries must be named.
AS_CASE([${enable_sanitize:-no}],
  [no], [],
  [address], [SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
    LIBS="-lasan -lubsan $LIBS"],
  [thread], [SANITIZE='-fsanitize=thread -Wno-tsan' LIBS="-ltsan $LIBS"],
  [AC_MSG_ERROR([--enable-sanitize takes 'address' or 'thread'])])
AC_SUBST([SANITIZE])
CFLAGS="$CFLAGS${SANITIZE:+ $SANITIZE}"
CXXFLAGS="$CXXFLAGS${SANITIZE:+ $SANITIZE}"

AC_DEFINE_UNQUOTED([TERN_BUILD_FLAGS], [R"flags($CXXFLAGS $LTO_FLAGS)flags"],
  [The compiler flags that tern-info shows.])

# A header, rather than -D flags, keeps command lines short.
AC_CONFIG_HEADERS([config.h:maint/config.h.in])
AC_CONFIG_FILES([Makefile CTestTestfile.cmake:test/CTestTestfile.cmake.in])
AC_OUTPUT
