"""Starts the roles of test/mpi/dynamic/cases as separate jobs, and holds the shared scenarios."""

import contextlib
import os
import resource
import signal
import socket
import subprocess
import unittest

BUILD = os.environ["BUILD"]
CASES = f"{BUILD}/test/mpi/dynamic/cases"
MPIEXEC = f"{BUILD}/bin/mpiexec"
PATIENCE = 40


class JobTest(unittest.TestCase):
    def start(self, role, ranks=None, host=None, flags=(), limits=None, stdin=subprocess.PIPE,
              **variables):
        """Without `ranks` the role runs with no launcher."""
        words = [*([MPIEXEC, *flags, "-n", str(ranks)] if ranks else []), CASES, "role", role]

        def set_limits():
            for kind, limit in (limits or {}).items():
                resource.setrlimit(kind, (limit, limit))

        job = subprocess.Popen(host.command(*words) if host else words, stdin=stdin, text=True,
                               stdout=subprocess.PIPE, env={**os.environ, **variables},
                               preexec_fn=set_limits)
        self.enterContext(job)
        self.addCleanup(job.kill)
        return job

    def finish(self, *jobs, status=0):
        for job in jobs:
            self.assertEqual(job.wait(PATIENCE), status)

    def serve(self, **options):
        """A server that has not yet called accept, and its port."""
        server = self.start("server", **options)
        return server, server.stdout.readline().strip()

    def let_accept(self, server):
        print(file=server.stdin, flush=True)

    def connect(self, server_options, client_options):
        server, port = self.serve(**server_options)
        self.let_accept(server)
        self.finish(self.start("client", PORT=port, **client_options), server)

    def refusal(self, port, **options):
        client = self.start("refused_client", PORT=port, **options)
        self.finish(client)
        return client.stdout.read()

    def join(self, hosts=(None, None)):
        one, other = socket.socketpair()
        with one, other:
            self.finish(self.start("join", host=hosts[0], stdin=one),
                        self.start("join", host=hosts[1], stdin=other))

    def bystander_of_spawn(self, **options):
        self.finish(self.start("bystander_of_spawn", 2, TERN_SLEEP_TIMEOUT="20s", **options))

    def bystander_of_accept(self, newcomer_host=None, host=None, **variables):
        job = self.start("bystander_of_accept", 2, host, TERN_SLEEP_TIMEOUT="20s", **variables)
        for port in job.stdout:
            self.finish(self.start("connecting_newcomer", host=newcomer_host, PORT=port,
                                   **variables))
        self.finish(job)

    def kill_clients(self, ranks, server_host=None, client_host=None, **variables):
        server = self.start("hardy_server", ranks, server_host, TERN_PEER_TIMEOUT="3s",
                            **variables)
        for line in server.stdout:
            fate, port = line.split(";")
            client = self.start("doomed_client", host=client_host, FATE=fate, PORT=port,
                                **variables)
            self.finish(client, status=0 if fate == "survives" else -signal.SIGKILL)
        self.finish(server)


def pester(family, address, stack):
    """Makes a thousand connections that say nothing, too little, or garbage, and keeps them."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    for number in range(1000):
        pest = stack.enter_context(socket.socket(family))
        pest.settimeout(PATIENCE)
        pest.connect(address)
        with contextlib.suppress(ConnectionError):
            pest.sendall((b"", b"", b"t", b"\xff" * 4096, bytes(range(256)))[number % 5])
