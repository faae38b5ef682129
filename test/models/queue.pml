/* nemesis/queue.hpp. Each sender's records arrive whole and in order, and a sender that sleeps on
 * a full queue is woken.
 *
 * fault 1: `ready` is stored without a release
 * fault 2: `ready` is loaded without an acquire
 * fault 3: the head is stored without a release
 * fault 4: a sender does not try again after setting its starved bit */

#define SLOTS 2
#define SENDERS 2
#define RECORDS 2
#define RECEIVER SENDERS
#define PROCESSES (SENDERS + 1)

#define READY(position) ((position) % SLOTS)
#define BODY(position) (SLOTS + (position) % SLOTS)
#define HEAD (2 * SLOTS)
#define WORDS (HEAD + 1)

#include "memory.pml"

byte tail;
bool starved[SENDERS];
bool rung[SENDERS];

inline claim() {
  do
  :: place = tail;
    if
    :: place + 1 > memory[HEAD] + SLOTS -> place = NONE; break
    :: else
    fi;
    atomic {
      if
      :: tail == place -> tail++; break
      :: else
      fi
    }
  od
}

active [SENDERS] proctype sender() {
  byte self = _pid - PROCESSES * WORDS;
  byte number, place;
  do
  :: number == RECORDS -> break
  :: else ->
    claim();
    if
    :: place == NONE && !starved[self] ->
      starved[self] = true;
      if
      :: FAULT != 4 -> claim()
      :: else
      fi
    :: else
    fi;
    if
    :: place == NONE -> d_step { rung[self]; rung[self] = false }
    :: else ->
      number++;
      store(self, BODY(place), 16 * self + number);
      release_unless(1, self, READY(place), 1)
    fi
  od
}

active proctype receiver() {
  byte head, body, each;
  byte last[SENDERS];
  do
  :: head == SENDERS * RECORDS -> break
  :: else ->
    body = (FAULT == 2 -> memory[BODY(head)] : 0);
    LOAD(RECEIVER, READY(head)) != 0;
    d_step {
      body = (FAULT == 2 -> body : memory[BODY(head)]);
      last[body / 16]++;
      assert(body % 16 == last[body / 16])
    }
    store(RECEIVER, READY(head), 0);
    head++;
    release_unless(3, RECEIVER, HEAD, head);
    fence(RECEIVER);
    d_step {
      for (each : 0 .. SENDERS - 1) {
        rung[each] = rung[each] || starved[each];
        starved[each] = false
      }
      each = 0
    }
  od
}
