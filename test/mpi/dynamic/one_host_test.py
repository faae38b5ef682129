"""Jobs that are started separately on one host."""

import contextlib
import os
import resource
import signal
import socket
import tempfile
import time
import unittest
from pathlib import Path

from jobs import JobTest, pester

NETWORK = {"TERN_NOLOCAL": "1", "TERN_NETMOD": "tcp"}


class Ports(JobTest):
    def test_jobs_connect_with_or_without_mpiexec(self):
        for server, client in ((None, None), (2, None), (None, 2), (2, 3)):
            with self.subTest(server=server, client=client):
                self.connect({"ranks": server}, {"ranks": client})

    def test_no_netmod_is_needed(self):
        options = {"ranks": 2, "TERN_NETMOD": "none"}
        self.connect(options, options)

    def test_either_side_may_ask_for_the_network(self):
        self.connect({"ranks": 2, **NETWORK}, {"ranks": 2})
        self.connect({"ranks": 2}, {"ranks": 2, **NETWORK})

    def test_a_client_waits_for_a_server_longer_than_for_a_peer(self):
        server, port = self.serve()
        client = self.start("client", PORT=port, TERN_PEER_TIMEOUT="100ms")
        time.sleep(0.5)
        self.let_accept(server)
        self.finish(client, server)

    def test_the_wait_can_be_limited(self):
        _, port = self.serve()
        self.assertIn("TERN_CONNECT_TIMEOUT", self.refusal(port, TERN_CONNECT_TIMEOUT="50ms"))

    def test_a_dead_servers_port_is_closed(self):
        server, port = self.serve()
        waiting = self.start("refused_client", PORT=port)
        time.sleep(0.1)
        server.kill()
        self.finish(waiting)
        self.assertIn("closed", self.refusal(port))

    def test_pests_keep_no_client_out(self):
        for accepting_already in (False, True):
            server, port = self.serve(limits={resource.RLIMIT_NOFILE: 128,
                                              resource.RLIMIT_CPU: 20})
            sockets = {os.readlink(link) for link in Path(f"/proc/{server.pid}/fd").iterdir()}
            rows = map(str.split, Path("/proc/net/unix").read_text().splitlines())
            [name] = [row[7] for row in rows
                      if f"socket:[{row[6]}]" in sockets and "/port/" in row[-1]]
            with contextlib.ExitStack() as stack:
                if accepting_already:
                    self.let_accept(server)
                pester(socket.AF_UNIX, "\0" + name[1:], stack)
                client = self.start("client", PORT=port)
                if not accepting_already:
                    self.let_accept(server)
                self.finish(client, server)

    def test_jobs_join_over_a_socket(self):
        self.join()


class Names(JobTest):
    SERVICE = f"ocean model\n{os.getpid()}"

    def test_another_job_finds_a_name_while_its_publisher_computes(self):
        server, _ = self.serve(ranks=2, SERVICE=self.SERVICE)
        client = self.start("client", SERVICE=self.SERVICE)
        time.sleep(0.2)
        self.let_accept(server)
        self.finish(client, server)
        self.finish(self.start("find_no_name", SERVICE=self.SERVICE))

    def test_a_name_dies_with_its_publisher(self):
        server, _ = self.serve(SERVICE=self.SERVICE)
        server.kill()
        server.wait()
        self.finish(self.start("find_no_name", SERVICE=self.SERVICE))
        self.connect({"SERVICE": self.SERVICE}, {})


class Spawn(JobTest):
    def test_children_outlive_their_parent(self):
        for ranks, variables in ((None, {}), (1, {}), (1, NETWORK)):
            with self.subTest(ranks=ranks, **variables):
                job = self.start("leave_a_child", ranks, **variables)
                self.assertEqual(job.stdout.read(), "the child heard the farewell\n" * 2)
                self.finish(job)


class Rounds(JobTest):
    def run_rounds(self, rounds, ranks, **variables):
        job = self.start("many_rounds", ranks, limits={resource.RLIMIT_NOFILE: 256},
                         ROUNDS=str(rounds), **variables)
        self.assertEqual(job.wait(200), 0)

    def test_nothing_grows_in_a_thousand_rounds(self):
        self.run_rounds(1000, 1)

    def test_nor_without_mpiexec_and_through_tcp(self):
        self.run_rounds(300, None, **NETWORK)


class Bystander(JobTest):
    def test_spawn(self):
        self.bystander_of_spawn()

    def test_spawn_through_tcp(self):
        self.bystander_of_spawn(**NETWORK)

    def test_accept(self):
        self.bystander_of_accept()

    def test_accept_through_tcp(self):
        self.bystander_of_accept(**NETWORK)


class KilledClients(JobTest):
    def test_shared_memory(self):
        self.kill_clients(None)
        self.kill_clients(2, TERN_CMA="off")

    def test_tcp(self):
        self.kill_clients(2, **NETWORK)

    def kill_locker(self, server_role, client_role, **variables):
        server = self.start(server_role, 3, **variables)
        client = self.start(client_role, PORT=server.stdout.readline(), **variables)
        self.finish(client, status=-signal.SIGKILL)
        self.finish(server)

    def test_the_locks_of_a_shared_window(self):
        self.kill_locker("locked_out_server", "doomed_locker")

    def test_a_lock_that_was_taken_by_message(self):
        self.kill_locker("distantly_locked_server", "distant_locker")
        self.kill_locker("distantly_locked_server", "distant_locker", **NETWORK)


class DeadMember(JobTest):
    def lose_member(self, ranks, **variables):
        variables |= {"FILE": f"{self.enterContext(tempfile.TemporaryDirectory())}/file",
                      "TERN_DEADLOCK_PATIENCE": "50ms"}
        server = self.start("bereaved_server", ranks, **variables)
        client = self.start("doomed_member", PORT=server.stdout.readline(), **variables)
        self.finish(client, status=-signal.SIGKILL)
        self.finish(server)

    def test_with_groups_that_share_memory(self):
        self.lose_member(4, TERN_VIRTUAL_NODES="2")

    def test_by_messages_alone(self):
        self.lose_member(4, **NETWORK)


if __name__ == "__main__":
    unittest.main()
