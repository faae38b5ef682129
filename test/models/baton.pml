/* nemesis/baton.hpp and Inlet::peek. Messages in the baton and the ring keep one order.
 *
 * fault 1: the baton's word is stored without a release
 * fault 2: the receiver looks at the baton before the ring
 * fault 3: the receiver ignores the place that the baton's message states */

#define MESSAGES 4
#define SENDER 0
#define PROCESSES 1

#define BATON_WORD 0 /* one more than the ring's position, or zero while the sender holds it */
#define BATON_BODY 1
#define RECORD(position) (2 + (position))
#define WORDS (2 + MESSAGES + 1)

#include "memory.pml"

bool sender_holds = true;

active proctype sender() {
  byte position, number;
  do
  :: number == MESSAGES -> break
  :: number < MESSAGES && sender_holds ->
    number++;
    sender_holds = false;
    store(SENDER, BATON_BODY, number);
    release_unless(1, SENDER, BATON_WORD, position + 1)
  :: number < MESSAGES ->
    number++;
    release(SENDER, RECORD(position), number);
    position++
  od
}

active proctype receiver() {
  byte position, number, in_ring, in_baton;
  do
  :: number == MESSAGES -> break
  :: else ->
    if
    :: FAULT == 2 -> in_baton = memory[BATON_WORD]; in_ring = memory[RECORD(position)]
    :: else -> in_ring = memory[RECORD(position)]; in_baton = memory[BATON_WORD]
    fi;
    if
    :: in_baton == position + 1 || FAULT == 3 && in_baton != 0 ->
      number++;
      assert(memory[BATON_BODY] == number);
      d_step { /* its answer passes the baton back */
        memory[BATON_WORD] = 0;
        sender_holds = true
      }
    :: else ->
      if
      :: in_ring != 0 ->
        number++;
        assert(in_ring == number);
        position++
      :: else
      fi
    fi
  od
}
