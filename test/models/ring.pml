/* nemesis/fastbox.hpp. Every record arrives once, whole and in order, and neither end is stuck.
 *
 * fault 1: the stamp is stored without a release
 * fault 2: the stamp is loaded without an acquire
 * fault 3: the receiver publishes its position without a release
 * fault 4: the line after a record is not cleared
 * fault 5: a record may fill the ring, leaving no line to clear */

#define LINES 4
#define RECORDS 6
#define WRITER 0
#define READER 1
#define PROCESSES 2

/* A line has a first word and a body. One more line takes what spills over the end. */
#define FIRST(line) (line)
#define BODY(line) (LINES + 1 + (line))
#define CONSUMED (2 * LINES + 1)
#define WORDS (CONSUMED + 1)

#define LINE(position) ((position) % LINES)
#define STAMP(position) (((position) / LINES) % 2 == 0 -> 16 : 32)
#define BOTH_STAMPS 48

#include "memory.pml"

active proctype writer() {
  byte position, number, size, end;
  do
  :: number == RECORDS -> break
  :: else ->
    if
    :: size = 1
    :: size = 2
    fi;
    end = position + size;
    end < memory[CONSUMED] + LINES + (FAULT == 5);
    number++;
    store(WRITER, BODY(LINE(position)), number);
    if
    :: size == 2 -> store(WRITER, FIRST(LINE(position) + 1), BOTH_STAMPS + number)
    :: else
    fi;
    if
    :: FAULT != 4 && (LOAD(WRITER, FIRST(LINE(end))) & STAMP(end)) != 0 || FAULT == 5 ->
      store(WRITER, FIRST(LINE(end)), 0)
    :: else
    fi;
    release_unless(1, WRITER, FIRST(LINE(position)), STAMP(position) + size);
    position = end
  od
}

active proctype reader() {
  byte position, number, size, line, early;
  do
  :: number == RECORDS -> break
  :: else ->
    line = LINE(position);
    early = (FAULT == 2 -> memory[BODY(line)] : 0);
    d_step {
      (memory[FIRST(line)] & STAMP(position)) != 0;
      size = memory[FIRST(line)] - STAMP(position)
    }
    assert(size == 1 || size == 2);
    number++;
    position = position + size;
    if
    :: FAULT == 3 -> store(READER, CONSUMED, position)
    :: else
    fi;
    assert((FAULT == 2 -> early : memory[BODY(line)]) == number);
    assert(size == 1 || memory[FIRST(line + 1)] == BOTH_STAMPS + number);
    release(READER, CONSUMED, position)
  od
}
