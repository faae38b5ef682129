/* nemesis/loan.hpp and ring_lender.hpp. A ring is taken back without its sender's help. No message
 * is lost or passes another, and the sender never writes to a ring that it has lost. A stock of
 * copy buffers is taken back in the same way.
 *
 * fault 1: the lender makes no membarrier
 * fault 2: the borrower reads the state before it says that it is writing
 * fault 3: the borrower leaves without a release
 * fault 4: the lender does not look whether the borrower is writing
 * fault 5: the lender does not look at the ring again after the barrier
 * fault 6: the lender ends the loan with a plain store
 * fault 7: the borrower keeps the loan with a plain store
 * fault 8: a borrower that hears no membarriers makes no fence */

#define MESSAGES 3
#define BORROWER 0
#define PROCESSES 1

#define USE 0
#define RECORD(position) (1 + (position))
#define WORDS (1 + MESSAGES + 1)

#define WRITING 1
#define USED 2

#include "memory.pml"

mtype = { ended, held, recalled };
mtype state = held; /* changed only by compare-and-swap, which is never buffered */
bool fenced;        /* membarriers do not reach the borrower */
bool chosen;
bool reused;        /* the ring is another sender's */
byte queue[MESSAGES + 1];

active proctype borrower() {
  byte number, position, queued;
  mtype seen;
  bool has_ring = true;
  atomic {
    if
    :: fenced = true
    :: fenced = false
    fi;
    chosen = true
  }
  do
  :: number == MESSAGES -> break
  :: number < MESSAGES && !has_ring ->
    number++;
    fence(BORROWER);
    queue[queued] = number;
    queued++
  :: number < MESSAGES && has_ring ->
    seen = state;
    store(BORROWER, USE, WRITING);
    if
    :: fenced && FAULT != 8 -> fence(BORROWER)
    :: else
    fi;
    seen = (FAULT == 2 -> seen : state);
    if
    :: seen == held ->
      number++;
      assert(!reused);
      store(BORROWER, RECORD(position), number);
      position++;
      release_unless(3, BORROWER, USE, USED)
    :: else ->
      release(BORROWER, USE, USED);
      atomic {
        state = (state == recalled || FAULT == 7 && seen == recalled -> held : state);
        has_ring = state != ended
      }
    fi
  od
}

active proctype lender() {
  byte number, position, dequeued;
  bool idle;
  chosen;
  do
  :: number == MESSAGES -> break
  :: !reused && memory[RECORD(position)] != 0 ->
    number++;
    assert(memory[RECORD(position)] == number);
    position++
  :: queue[dequeued] != 0 ->
    number++;
    assert(queue[dequeued] == number);
    dequeued++
  :: !reused && memory[RECORD(position)] == 0 ->
    state = recalled;
    if
    :: !fenced && FAULT != 1 -> fence(BORROWER)
    :: else
    fi;
    idle = memory[USE] != WRITING || FAULT == 4;
    idle = idle && (memory[RECORD(position)] == 0 || FAULT == 5);
    atomic {
      if
      :: state == recalled || FAULT == 6 ->
        state = (idle -> ended : held);
        reused = idle
      :: else
      fi
    }
  od
}
