// Further symbols for a function that has C linkage and is defined in the same file. These are
// made in assembly because there are thousands, and some are spelt like macros of mpi.h.
#pragma once

#define TERN_ALIAS_TEXT(name, target) asm(".globl " name "\n.set " name ", " target)
#define TERN_ALIAS(name, target) TERN_ALIAS_TEXT(#name, #target)
