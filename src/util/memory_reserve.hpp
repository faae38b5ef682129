// Memory that is set aside while MPI runs, and given back to malloc when that has no more. It lets
// the work in hand end in good order, above all in code that may not throw. Calls that would take
// yet more memory fail until the reserve is whole again. Any thread may call these.
#pragma once

namespace tern {

// Work that can be given up leaves half of the reserve to work that cannot.
enum class Spender : bool { optional, essential };

// Frees a piece. False if there is none for that spender.
bool spend_reserve(Spender spender) noexcept;

// Takes back what has been spent, and says whether all could be.
bool restore_reserve() noexcept;

// The same, but throws MPI_ERR_NO_MEM if not.
void check_reserve();

// From the start of MPI to its end. At other times the reserve is empty and counts as whole.
void keep_reserve() noexcept;
void give_up_reserve() noexcept;

}  // namespace tern
