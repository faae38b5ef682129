# TERN_FORTRAN: decides whether the Fortran bindings are built. They rely on gfortran's directives,
# symbol names and array descriptors.
AC_DEFUN([TERN_FORTRAN], [
AC_ARG_ENABLE([fortran],
  [AS_HELP_STRING([--disable-fortran], [leave out the Fortran bindings, even if gfortran is found])])
AC_REQUIRE([AC_PROG_FC])
HAVE_FORTRAN=no
AS_IF([test "$enable_fortran" != no], [
  AC_MSG_CHECKING([for gfortran 10 or later])
  AC_LANG_PUSH([Fortran])
  ac_ext=F90
  AC_COMPILE_IFELSE([[
#if !defined(__GFORTRAN__) || __GNUC__ < 10
#error
#endif
end]], [HAVE_FORTRAN=yes])
  AC_LANG_POP([Fortran])
  AC_MSG_RESULT([$HAVE_FORTRAN])
  AS_CASE([$HAVE_FORTRAN:$enable_fortran],
    [no:yes], [AC_MSG_ERROR([Fortran needs gfortran 10 or later (Debian: gfortran; or set FC)])],
    [no:*], [AC_MSG_WARN([without gfortran 10 or later (Debian: gfortran), Fortran is left out])])])
# This spares libtool its checks of a compiler that will not be used.
AS_IF([test $HAVE_FORTRAN = no], [FC=no])
AC_SUBST([HAVE_FORTRAN])
AM_CONDITIONAL([WITH_FORTRAN], [test $HAVE_FORTRAN = yes])
])
