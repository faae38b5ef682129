/* nemesis/doorbell.hpp and ch3/progress/sleep.cpp. No process sleeps for ever beside published work.
 *
 * fault 1: the sleeper does not look for work after announcing its sleep
 * fault 2: the sleeper has no fence
 * fault 3: a sleeper that had said `fast` makes no membarrier call
 * fault 4: a waker has no fence, whatever the state */

#define WAKERS 2
#define MESSAGES 2
#define SLEEPER WAKERS
#define PROCESSES (WAKERS + 1)

#define WORK(waker) (waker)
#define STATE WAKERS
#define WORDS (STATE + 1)

#define FENCED 0
#define FAST 1
#define ASLEEP 2

#include "memory.pml"

#define HAS_WORK (memory[WORK(0)] + memory[WORK(1)] > done)

byte datagrams;

active [WAKERS] proctype waker() {
  byte self = _pid - PROCESSES * WORDS;
  byte number;
  do
  :: number == MESSAGES -> break
  :: else ->
    number++;
    release(self, WORK(self), number);
    if
    :: memory[STATE] != FAST ->
      if
      :: FAULT != 4 -> fence(self)
      :: else
      fi;
      if
      :: d_step { memory[STATE] == ASLEEP; memory[STATE] = FENCED } -> datagrams++
      :: memory[STATE] != ASLEEP
      fi
    :: else
    fi
  od
}

active proctype sleeper() {
  byte done, state;
  do
  :: done == WAKERS * MESSAGES -> break
  :: HAS_WORK -> done++
  :: state == FENCED ->
    state = FAST;
    store(SLEEPER, STATE, FAST)
  :: done < WAKERS * MESSAGES ->
    store(SLEEPER, STATE, ASLEEP);
    if
    :: FAULT != 2 -> fence(SLEEPER)
    :: else
    fi;
    if
    :: state == FAST && FAULT != 3 -> fence(0); fence(1)
    :: else
    fi;
    if
    :: FAULT != 1 && HAS_WORK
    :: else -> d_step { datagrams > 0; datagrams-- }
    fi;
    state = FENCED;
    store(SLEEPER, STATE, FENCED)
  od
}
