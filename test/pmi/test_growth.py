"""What a rank spends in MPI_Init and MPI_Finalize grows by only a little for each peer.

One real rank runs under a mock launcher that claims a large job, and mirror.cpp answers for the
other ranks. The real one is alone on its host, the next host has 15 ranks and the others have 8.
The hosts' leaders then number a power of two, and so exchange in pairs in MPI_Finalize.
"""

import itertools
import os
import re
import shutil
import socket
import struct
import unittest

from launching import BUILD, PATIENCE, LaunchCase

SMALL, LARGE = 64, 65536
IDENTITY = bytes(range(24))


class Job:
    def __init__(self, size, rank):
        self.size, self.rank, self.requests = size, rank, 0
        before, after = rank // 8, (size - rank) // 8 - 2
        self.mapping = "(vector" + (f",(0,{before},8)" if before else "") + (
            f",({before},1,1),({before + 1},1,15),({before + 2},{after},8))")
        self.host_of = [host for host, ranks in enumerate([8] * before + [1, 15] + [8] * after)
                        for _ in range(ranks)]

    def serve(self, connection):
        with connection, connection.makefile("rb") as lines:
            for line in lines:
                self.requests += 1
                fields = dict(field.split("=", 1) for field in line[:-1].decode("latin-1").split(" "))
                if reply := getattr(self, fields.pop("cmd"))(**fields):
                    connection.sendall(f"cmd={reply}\n".encode("latin-1"))


class Tern(Job):
    def variables(self, descriptor):
        return {"PMI_FD": str(descriptor),
                "TERN_PMI_TICKET": f"none,0,{self.rank},{descriptor},{os.fstat(descriptor).st_ino}"}

    def serve(self, inherited):
        self.connection = socket.socket(fileno=socket.recv_fds(inherited, 99, 1)[1][0])
        self.connection.settimeout(PATIENCE)
        self.values = {}
        memory, (lifeline, other_end) = os.memfd_create("test", os.MFD_ALLOW_SEALING), os.pipe()
        self.gifts = [memory, lifeline]
        super().serve(self.connection)
        for descriptor in (memory, lifeline, other_end):
            os.close(descriptor)

    def tern_join(self, job, rank):
        welcome = (f"cmd=tern_welcome identity={IDENTITY.hex()} parent= size={self.size} universe=1 "
                   f"mapping={self.mapping} appnum=0 round=0 proxy={os.getpid()}\n")
        socket.send_fds(self.connection, [welcome.encode()], self.gifts)

    def tern_put(self, key, value):
        self.values[key] = value

    def tern_get(self, owner, key, late=None):
        answer = f"tern_late_value owner={owner} key={key}" if late else "tern_value"
        return f"{answer} value={self.values[key]}"

    def tern_finalized(self, value):
        pass


class Pmi1(Job):
    """A rank's values are in hexadecimal, in pieces; see pmi1_store.cpp and survey.cpp."""

    def variables(self, descriptor):
        self.values = {}
        return {"PMI_FD": str(descriptor), "PMI_RANK": str(self.rank), "PMI_SIZE": str(self.size)}

    def hosts_from(self, first, span):
        runs = itertools.groupby(self.host_of[first:first + span])
        own = struct.unpack_from("<Q", bytes.fromhex(self.values["where.1"]))[0]
        return b"".join(struct.pack("<QI", own if host == self.host_of[self.rank] else 2 * host,
                                    len(list(ranks))) for host, ranks in runs)

    def value(self, rank, name):
        if name == "where.all":
            return self.mapping.encode().hex()
        if name.startswith("where."):
            return self.hosts_from(rank, int(name[6:])).hex()
        return IDENTITY.hex().encode().hex() if name == "identity" else self.values[name]

    def put(self, kvsname, key, value):
        name = key.split("-")[2]
        self.values[name] = self.values.get(name, "") + value[1:]
        if name.startswith("where.") and value[0] == "z":
            assert self.values[name] == self.value(self.rank, name), f"{name} is wrong"
        return "put_result rc=0"

    def get(self, kvsname, key):
        _, rank, name, offset = key.split("-")
        if offset == "0":
            self.being_read = self.value(int(rank), name)
        rest = self.being_read[int(offset):]
        return f"get_result rc=0 value={'m' if len(rest) > 640 else 'z'}{rest[:640]}"

    def __getattr__(self, command):
        return lambda **fields: {
            "init": "response_to_init rc=0", "get_maxes": "maxes vallen_max=1024",
            "get_my_kvsname": "my_kvsname kvsname=job", "get_appnum": "appnum appnum=0",
            "get_universe_size": "universe_size size=-1", "barrier_in": "barrier_out",
            "finalize": "finalize_ack"}[command]


class Growth(LaunchCase):
    def costs(self, job, *tool):
        ours, theirs = socket.socketpair()
        ours.settimeout(PATIENCE)
        with ours:
            with theirs:
                # Spinning and the helper thread go by the clock, as would their system calls.
                env = {"TERN_NETMOD": "mirror", "TERN_NETMOD_PATH": str(BUILD / "test/pmi/.libs"),
                       "TERN_PROGRESS_THREAD": "0", "TERN_SPIN_TIME": "0us",
                       **job.variables(theirs.fileno())}
                rank = self.start(*tool, BUILD / "test/pmi/lone_rank", env=env,
                                  pass_fds=[theirs.fileno()])
            job.serve(ours)
        output, errors = self.finish(rank)
        found = {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", output)}
        self.assertEqual(found.pop("size"), job.size)
        found["requests"] = job.requests
        if tool:
            counts = re.search(r"Collected : (\d+) (\d+)", errors)
            found = {"instructions": int(counts[1]), "system calls": int(counts[2])}
        print(type(job).__name__, f"rank {job.rank} of {job.size}:", found)
        return found

    def assert_growth(self, small, large, peers, allowed):
        """`allowed` gives each cost a fixed part, and a part for each peer."""
        for name, (fixed, each) in allowed.items():
            self.assertGreater(small[name], 0, name)
            self.assertLessEqual(large[name] - small[name], fixed + each * peers, name)

    def test_requests_and_heap(self):
        # Rank 0 is the root of the tree of hosts, and the middle rank a leaf or a branch.
        for launcher, requests in ((Tern, (16, 0)), (Pmi1, (80, 1 / 160))):
            for place in (0, 1):
                small = self.costs(launcher(SMALL, place * SMALL // 2))
                for size in (1024, LARGE):
                    self.assert_growth(small, self.costs(launcher(size, place * size // 2)), size, {
                        "requests": requests, "held": (4096, 13), "peak": (8192, 26)})

    @unittest.skipUnless(shutil.which("valgrind"), "needs valgrind")
    def test_instructions_and_system_calls(self):
        tool = ["valgrind", "--tool=callgrind", "--collect-systime=yes", "--callgrind-out-file=profile"]
        # Each of up to 16 lookups may poll for a moment before it sleeps, unless its answer is there.
        for launcher, instructions, calls in ((Tern, 300, (16 * 150, 0)), (Pmi1, 600, (300, 1 / 80))):
            small, large = (self.costs(launcher(size, 0), *tool) for size in (SMALL, LARGE))
            self.assert_growth(small, large, LARGE,
                               {"instructions": (0, instructions), "system calls": calls})


if __name__ == "__main__":
    unittest.main()
