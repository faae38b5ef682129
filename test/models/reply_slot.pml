/* nemesis/reply_slot.hpp and ShmReceiver::peek. Messages in the slot and the ring keep one order.
 *
 * fault 1: the slot's word is stored without a release
 * fault 2: the receiver looks at the slot before the ring
 * fault 3: the receiver ignores the place that the slot's message states */

#define MESSAGES 4
#define SENDER 0
#define PROCESSES 1

#define SLOT_WORD 0 /* one more than the ring's position, or zero while the sender holds it */
#define SLOT_BODY 1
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
    store(SENDER, SLOT_BODY, number);
    release_unless(1, SENDER, SLOT_WORD, position + 1)
  :: number < MESSAGES ->
    number++;
    release(SENDER, RECORD(position), number);
    position++
  od
}

active proctype receiver() {
  byte position, number, in_ring, in_slot;
  do
  :: number == MESSAGES -> break
  :: else ->
    if
    :: FAULT == 2 -> in_slot = memory[SLOT_WORD]; in_ring = memory[RECORD(position)]
    :: else -> in_ring = memory[RECORD(position)]; in_slot = memory[SLOT_WORD]
    fi;
    if
    :: in_slot == position + 1 || FAULT == 3 && in_slot != 0 ->
      number++;
      assert(memory[SLOT_BODY] == number);
      d_step { /* its answer passes the slot back */
        memory[SLOT_WORD] = 0;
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
