"""Jobs on different hosts, which are network namespaces."""

import contextlib
import os
import resource
import socket
import subprocess
import sys
import time
import unittest

sys.path.insert(0, f"{os.environ['SOURCE']}/test/harness")
from jobs import JobTest, pester
from namespaces import Host, Network, require


def tcp_port_of(port):
    return int.from_bytes(bytes.fromhex(port.split("-")[2])[10:12], sys.byteorder)


class TwoHosts(JobTest):
    def setUp(self):
        self.network = self.enterContext(Network(2))
        self.one, self.two = self.network.hosts
        self.rsh = ("-launcher-exec", self.network.rsh)

    def add_dead_ends(self):
        """The server gets an address that swallows packets, and one that the client has too."""
        for host in (self.one, self.two):
            host.ip("link add bridge0 type veth peer name stub", "link set stub up",
                    "address add 172.17.0.1/16 dev bridge0", "link set bridge0 up")
        self.one.ip("address add 10.9.0.1/24 dev stub")
        self.two.ip("route add 10.9.0.0/24 dev eth0",
                    "neighbour add 10.9.0.1 lladdr 02:00:00:00:00:01 dev eth0")

    def test_jobs_connect(self):
        self.connect({"host": self.one, "ranks": 2}, {"host": self.two, "ranks": 2})

    def test_jobs_join(self):
        self.join((self.one, self.two))

    def test_dead_ends_stall_neither_a_connection_nor_a_refusal(self):
        self.add_dead_ends()
        server, port = self.serve(host=self.one)
        self.assertIn(socket.inet_aton("10.9.0.1").hex(), port)
        start = time.monotonic()
        self.let_accept(server)
        self.finish(self.start("client", host=self.two, PORT=port), server)
        self.assertIn("closed", self.refusal(port, host=self.two))
        self.assertLess(time.monotonic() - start, 20)

    def test_an_unreachable_port_is_named(self):
        self.add_dead_ends()
        _, port = self.serve(host=self.one, TERN_INTERFACES="stub")
        self.assertIn("10.9.0.1", self.refusal(port, host=self.two, TERN_PEER_TIMEOUT="300ms"))

    def test_clients_may_outnumber_the_kernels_queue(self):
        self.one.run("sh", "-c", "echo 0 > /proc/sys/net/core/somaxconn")
        _, port = self.serve(host=self.one)
        clients = [self.start("refused_client", host=self.two, PORT=port, TERN_PEER_TIMEOUT="500ms",
                              TERN_CONNECT_TIMEOUT="1500ms") for _ in range(3)]
        self.finish(*clients)
        for client in clients:
            self.assertIn("did not accept in time", client.stdout.read())

    def test_a_port_lies_in_the_range_that_is_set(self):
        _, port = self.serve(host=self.one, TERN_PORT_RANGE="40100-40109")
        self.assertIn(tcp_port_of(port), range(40100, 40110))

    def test_a_wrong_secret_is_refused_and_the_server_goes_on(self):
        server, port = self.serve(host=self.one)
        self.let_accept(server)
        self.refusal(port[:6] + "01"[port[6] == "0"] + port[7:], host=self.two)
        self.finish(self.start("client", host=self.two, PORT=port), server)

    def test_pests_keep_no_client_out(self):
        server, port = self.serve(host=self.one, limits={resource.RLIMIT_NOFILE: 128,
                                                         resource.RLIMIT_CPU: 20})
        self.let_accept(server)
        words = self.two.command(sys.executable, __file__, "pester", self.one.address,
                                 tcp_port_of(port))
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as pests:
            self.assertEqual(pests.stdout.readline(), b"pestering\n")
            self.finish(self.start("client", host=self.two, PORT=port), server)

    def test_bystander_of_spawn(self):
        self.bystander_of_spawn(host=self.one, flags=self.rsh, NEWCOMER_HOST=self.two.address)

    def test_bystander_of_accept(self):
        self.bystander_of_accept(self.two, self.one, NEWCOMER_HOST=self.two.name)

    def test_a_jobs_names_reach_all_its_hosts(self):
        hosts = ("-hosts", f"{self.one.address},{self.two.address}")
        self.finish(self.start("names_across_hosts", 2, self.one, (*self.rsh, *hosts)))

    def test_killed_clients(self):
        self.kill_clients(None, self.one, self.two)


class Libfabric(JobTest):
    OFI = {"TERN_NETMOD": "ofi", "TERN_OFI_PROVIDER": "tcp"}

    def setUp(self):
        self.one, self.two = self.enterContext(Network(2)).hosts

    def test_jobs_connect_whether_or_not_both_have_it(self):
        server = {"host": self.one, "ranks": 2, **self.OFI}
        self.connect(server, {"host": self.two, **self.OFI})
        self.connect(server, {"host": self.two})

    def test_killed_clients(self):
        self.kill_clients(None, self.one, self.two, **self.OFI)


class OtherNetworks(JobTest):
    def test_loopback_may_be_down(self):
        options = {"host": self.enterContext(Host("alone", loopback=False)), "ranks": 2}
        self.connect(options, options)
        self.finish(self.start("leave_a_child", 1, options["host"]))

    def test_ipv6_alone_will_do(self):
        one, two = self.enterContext(Network(2, ipv4=False, ipv6=True)).hosts
        self.connect({"host": one}, {"host": two})


if __name__ == "__main__":
    if sys.argv[1:2] == ["pester"]:
        with contextlib.ExitStack() as stack:
            pester(socket.AF_INET, (sys.argv[2], int(sys.argv[3])), stack)
            print("pestering", flush=True)
            sys.stdin.read()
    else:
        require()
        unittest.main()
