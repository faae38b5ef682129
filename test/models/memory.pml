/* Weak memory. A store waits in its process's buffer, and the buffered stores of different words
 * reach memory in any order. A release or a fence waits for the buffer to empty. Loads that lack
 * an acquire are moved earlier by hand, where each model drops one.
 *
 * The includer defines PROCESSES and WORDS, and FAULT to take one safeguard out. */

#define NONE 255
#define BUFFERED(p, word) buffered[(p) * WORDS + (word)]
#define LOAD(p, word) (BUFFERED(p, word) != NONE -> BUFFERED(p, word) : memory[word])

byte memory[WORDS];
byte buffered[PROCESSES * WORDS] = NONE;
byte waiting[PROCESSES];

inline store(p, word, value) {
  d_step {
    BUFFERED(p, word) == NONE;
    BUFFERED(p, word) = value;
    waiting[p]++
  }
}

inline fence(p) { waiting[p] == 0 }

inline release(p, word, value) {
  fence(p);
  store(p, word, value)
}

/* A release, unless it is the one that FAULT names. */
inline release_unless(fault, p, word, value) {
  if
  :: FAULT == fault -> store(p, word, value)
  :: else -> release(p, word, value)
  fi
}

/* One for each place in the buffers. They must be the first processes. */
active [PROCESSES * WORDS] proctype hardware() {
end:
  do
  :: d_step {
      buffered[_pid] != NONE;
      memory[_pid % WORDS] = buffered[_pid];
      buffered[_pid] = NONE;
      waiting[_pid / WORDS]--
    }
  od
}
