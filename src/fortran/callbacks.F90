! The interfaces of mpi_f08's callbacks, and its predefined callbacks. Part of modules.F90.

#define REDUCTION(name, length_kind) \
  subroutine name(invec, inoutvec, len, datatype); \
    import; \
    type(c_ptr), value :: invec, inoutvec; \
    integer(length_kind) :: len; \
    type(MPI_Datatype) :: datatype; \
  end subroutine

#define HANDLER(name, handle_type, handle) \
  subroutine name(handle, error_code); \
    import; \
    type(handle_type) :: handle; \
    integer :: error_code; \
  end subroutine

! These three give what follows a subroutine's name, up to its statements. An interface body passes
! `import;` as `scope`.
#define COPIES(handle_type, handle, keyval, scope) \
  (handle, keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror); \
    scope \
    type(handle_type) :: handle; \
    integer :: keyval, ierror; \
    integer(MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out; \
    logical :: flag

#define DELETES(handle_type, handle, keyval, scope) \
  (handle, keyval, attribute_val, extra_state, ierror); \
    scope \
    type(handle_type) :: handle; \
    integer :: keyval, ierror; \
    integer(MPI_ADDRESS_KIND) :: attribute_val, extra_state

#define CONVERTS(count_kind, scope) \
  (userbuf, datatype, count, filebuf, position, extra_state, ierror); \
    scope \
    type(c_ptr), value :: userbuf, filebuf; \
    type(MPI_Datatype) :: datatype; \
    integer(count_kind) :: count; \
    integer(MPI_OFFSET_KIND) :: position; \
    integer(MPI_ADDRESS_KIND) :: extra_state; \
    integer :: ierror

#define PREDEFINED(dup, null_copy, null_delete, handle_type, old_handle, handle, keyval) \
  subroutine dup COPIES(handle_type, old_handle, keyval, ); \
    attribute_val_out = attribute_val_in; flag = .true.; ierror = MPI_SUCCESS; \
  end subroutine; \
  subroutine null_copy COPIES(handle_type, old_handle, keyval, ); \
    flag = .false.; ierror = MPI_SUCCESS; \
  end subroutine; \
  subroutine null_delete DELETES(handle_type, handle, keyval, ); \
    ierror = MPI_SUCCESS; \
  end subroutine

module mpi_f08_callbacks
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08_types
  use mpi_f08_compile_constants
  implicit none

  abstract interface
    REDUCTION(MPI_User_function, MPI_INTEGER_KIND)
    REDUCTION(MPI_User_function_c, MPI_COUNT_KIND)

    HANDLER(MPI_Comm_errhandler_function, MPI_Comm, comm)
    HANDLER(MPI_File_errhandler_function, MPI_File, file)
    HANDLER(MPI_Session_errhandler_function, MPI_Session, session)
    HANDLER(MPI_Win_errhandler_function, MPI_Win, win)

    subroutine MPI_Comm_copy_attr_function COPIES(MPI_Comm, oldcomm, comm_keyval, import;)
    end subroutine
    subroutine MPI_Type_copy_attr_function COPIES(MPI_Datatype, oldtype, type_keyval, import;)
    end subroutine
    subroutine MPI_Win_copy_attr_function COPIES(MPI_Win, oldwin, win_keyval, import;)
    end subroutine

    subroutine MPI_Comm_delete_attr_function DELETES(MPI_Comm, comm, comm_keyval, import;)
    end subroutine
    subroutine MPI_Type_delete_attr_function DELETES(MPI_Datatype, datatype, type_keyval, import;)
    end subroutine
    subroutine MPI_Win_delete_attr_function DELETES(MPI_Win, win, win_keyval, import;)
    end subroutine

    subroutine MPI_Datarep_conversion_function CONVERTS(MPI_INTEGER_KIND, import;)
    end subroutine
    subroutine MPI_Datarep_conversion_function_c CONVERTS(MPI_COUNT_KIND, import;)
    end subroutine

    subroutine MPI_Datarep_extent_function(datatype, extent, extra_state, ierror)
      import
      type(MPI_Datatype) :: datatype
      integer(MPI_ADDRESS_KIND) :: extent, extra_state
      integer :: ierror
    end subroutine

    subroutine MPI_Grequest_query_function(extra_state, status, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      type(MPI_Status) :: status
      integer :: ierror
    end subroutine

    subroutine MPI_Grequest_free_function(extra_state, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      integer :: ierror
    end subroutine

    subroutine MPI_Grequest_cancel_function(extra_state, complete, ierror)
      import
      integer(MPI_ADDRESS_KIND) :: extra_state
      logical :: complete
      integer :: ierror
    end subroutine
  end interface

contains

  PREDEFINED(MPI_COMM_DUP_FN, MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, MPI_Comm, \
             oldcomm, comm, comm_keyval)
  PREDEFINED(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, MPI_Datatype, \
             oldtype, datatype, type_keyval)
  PREDEFINED(MPI_WIN_DUP_FN, MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, MPI_Win, \
             oldwin, win, win_keyval)

  ! Only the addresses of these two have a meaning.
  subroutine MPI_CONVERSION_FN_NULL CONVERTS(MPI_INTEGER_KIND, )
    ierror = MPI_ERR_CONVERSION
  end subroutine
  subroutine MPI_CONVERSION_FN_NULL_C CONVERTS(MPI_COUNT_KIND, )
    ierror = MPI_ERR_CONVERSION
  end subroutine
end module
