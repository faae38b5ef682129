/* ch3/vci/locks.hpp. A lock that is biased to one thread is never held by it and another at once,
 * and each holder sees what the last one wrote.
 *
 * fault 1: the owner does not look at its bias again after saying that it holds the lock
 * fault 2: the revoker makes no membarrier call
 * fault 3: the revoker does not wait for the owner to leave
 * fault 4: the owner leaves without a release */

#define OWNER 0
#define OTHER 1
#define PROCESSES 2
#define CALLS 2

#define BIASED 0
#define HOLDING 1
#define COUNT 2
#define WORDS 3

#include "memory.pml"

bool word;  /* taken and given up with full fences */
bool has_bias;  /* guarded by the word */
byte inside, calls;

inline call(self) {
  d_step { inside++; assert(inside == 1 && LOAD(self, COUNT) == calls); calls++ };
  store(self, COUNT, calls);
  inside--
}

inline take_word(self) { fence(self); d_step { !word; word = true } }
inline give_word_up(self) { fence(self); word = false }

active proctype owner() {
  byte made;
  do
  :: made == CALLS + 1 -> break
  :: else ->
    made++;
    if
    :: memory[BIASED] ->
      store(OWNER, HOLDING, 1);
      if
      :: FAULT == 1 || memory[BIASED] -> call(OWNER)
      :: else
      fi;
      release_unless(4, OWNER, HOLDING, 0)
    :: else ->
      take_word(OWNER);
      call(OWNER);
      has_bias = true;
      memory[BIASED] = 1;
      give_word_up(OWNER)
    fi
  od
}

active proctype other() {
  byte made;
  do
  :: made == CALLS -> break
  :: else ->
    made++;
    take_word(OTHER);
    if
    :: has_bias ->
      memory[BIASED] = 0;
      if
      :: FAULT != 2 -> fence(OWNER)
      :: else
      fi;
      FAULT == 3 || memory[HOLDING] == 0;
      has_bias = false
    :: else
    fi;
    call(OTHER);
    give_word_up(OTHER)
  od
}
