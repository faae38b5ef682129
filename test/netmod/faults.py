"""The netmod that TERN_NETMOD names, between hosts whose network is awkward or failing."""

import os
import shutil
import signal
import sys
import time
import unittest

from running import CASES, MPIEXEC, SOURCE, JobTest

sys.path.insert(0, str(SOURCE / "test/harness"))
import namespaces  # noqa: E402

NETMOD = os.environ["TERN_NETMOD"]
only_ofi = unittest.skipUnless(NETMOD == "ofi", "is about libfabric")
# What a loaded machine may add to a stated time, and the second that mpiexec waits for a cause.
SLACK = 6 + 1
STRANGERS = """
import contextlib, random, resource, socket, sys, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
random.seed(1)
calls = [socket.create_connection((sys.argv[1], port)) for port in sys.argv[2:] for _ in range(1000)]
for call in calls[::2]:
    with contextlib.suppress(ConnectionError):
        call.send(random.randbytes(random.randrange(1, 300)))
print("called", flush=True)
time.sleep(60)
"""


class OnHosts(JobTest):
    def make(self, **families):
        self.network = self.enterContext(namespaces.Network(2, **families))
        self.one, self.two = self.network.hosts
        self.stop = self.network.folder / "stop"

    def job(self, suite, hosts="node1,node2", **variables):
        return self.start(*self.one.command(MPIEXEC, "-timeout", 100, "-launcher-exec",
                                            self.network.rsh, "-host", hosts, CASES, suite),
                          STOP=str(self.stop), **variables)

    def running(self, **variables):
        job = self.job("endless", **variables)
        self.assertEqual(job.stdout.readline(), "running\n")
        return job

    def add_dead_ends(self):
        """Before eth0 in every list: a bridge with one address on both, and a VPN to nowhere."""
        for number, host in enumerate(self.network.hosts):
            host.ip("link add docker0 type veth peer name inner", "link set inner up",
                    "address add 172.17.0.1/16 dev docker0", "link set docker0 up",
                    "link add vpn type veth peer name nowhere", "link set nowhere up",
                    f"address add 10.8.0.{number + 1}/24 dev vpn", "link set vpn arp off up")
        return "docker0,vpn,eth0"


class Routes(OnHosts):
    def test_ipv6_alone(self):
        self.make(ipv4=False, ipv6=True)
        self.succeeds(self.job("traffic", "node1:2,node2:2"))

    def test_dead_ends(self):
        self.make()
        order = self.add_dead_ends()
        self.succeeds(self.job("traffic", "node1:2,node2:2", TERN_INTERFACES=order))
        self.succeeds(self.job("traffic", TERN_INTERFACES="^docker*, 10.8.0.0/16"))

    def test_listens_only_where_told(self):
        self.make(ipv6=True)
        job = self.running(TERN_INTERFACES="10.77.0.0/24", TERN_PORT_RANGE="7000-7001")
        listeners = {line.split()[3] for line in self.two.run("ss", "-Hltn").splitlines()}
        self.stop.touch()
        self.succeeds(job)
        self.assertTrue(listeners & {"10.77.0.2:7000", "10.77.0.2:7001"}, listeners)
        self.assertEqual({each.split(":")[0] for each in listeners}, {"10.77.0.2", "127.0.0.1"})

    def test_an_unplugged_interface_is_no_obstacle(self):
        self.make()
        self.two.ip("link add spare type veth peer name unplugged", "link set spare up",
                    "address add fd99::2/64 dev spare")
        self.succeeds(self.job("traffic", TERN_INTERFACES="^docker0"))

    def test_settings_that_leave_no_way(self):
        self.make()
        self.fails(self.job("traffic", "node1:3,node2", TERN_PORT_RANGE="7000-7001"),
                   "every port from 7000 to 7001 is in use")
        if NETMOD == "tcp":
            self.fails(self.job("traffic", TERN_INTERFACES="ib0"),
                       r"no usable interface on host node., which has .*eth0 \(10.77.0")

    @only_ofi
    def test_a_fabric_that_carries_nothing(self):
        self.make()
        self.add_dead_ends()
        self.fails(self.job("traffic", FI_TCP_IFACE="vpn", FI_NET_IFACE="vpn",
                            TERN_PEER_TIMEOUT="2s"), "host node.*netmod ofi")

    @only_ofi
    def test_shared_memory_libfabric_and_tcp_at_once(self):
        self.make()
        server = self.job("hosting", "node1:2,node2", TERN_PORT_RANGE="7000-7009")
        client = self.start(*self.two.command("timeout", 60, CASES, "client"), TERN_NETMOD="tcp",
                            TERN_PORT_RANGE="7000-7009", PORT=server.stdout.readline().strip())
        self.succeeds(client)
        mebibytes = {"tcp": 0, "ofi": 0}
        for line in self.succeeds(server).splitlines():
            near, far, count = map(int, line.split())
            mebibytes["tcp" if min(near, far) < 7010 else "ofi"] += count
        # Rank 0 checked 16 MiB from each of three peers, so the rest came through shared memory.
        self.assertEqual(mebibytes, {"tcp": 16, "ofi": 16})


class Choice(OnHosts):
    """With no setting, on hosts of which some have a fabric device and a provider for it."""

    # In a mount namespace of its own, a rank on one of the hosts in $0 finds a device.
    EQUIP = """host=$(uname -n)
        case $0 in *$host*)
          mount -t tmpfs none /sys/class && mkdir -p /sys/class/infiniband/strict0 || exit
          export STRICT_ADDRESS=10.77.0.${host#node};;
        esac
        exec "$@" """

    def senders(self, equipped, suite="traffic", launcher=None):
        """How many of seven ranks send anything through the provider."""
        self.network = self.enterContext(namespaces.Network(3))
        launcher = launcher or (MPIEXEC, "-timeout", 100)
        job = self.start(*self.network.hosts[0].command(
            *launcher, "-launcher-exec", self.network.rsh, "-host", "node1:3,node2:3,node3", "-n", 7,
            "unshare", "--mount", "sh", "-c", self.EQUIP, equipped, CASES, suite),
            STOP=str(self.network.folder / "stop"), TERN_NETMOD="auto",
            FI_PROVIDER_PATH=str(CASES.parent / ".libs"))
        return self.succeeds(job).count("strict provider: first message")

    def test_all_have_it(self):
        self.assertEqual(self.senders("node1 node2 node3"), 7)

    def test_the_last_rank_lacks_it(self):
        self.assertEqual(self.senders("node1 node2"), 0)

    def test_the_first_ranks_lack_it(self):
        self.assertEqual(self.senders("node2 node3"), 0)

    def test_a_session_still_waits_for_nobody(self):
        self.assertEqual(self.senders("node1 node2 node3", "bare_session"), 0)

    @unittest.skipUnless(shutil.which("mpiexec.hydra"), "needs Hydra")
    def test_under_another_launcher(self):
        hydra = ("timeout", 100, "mpiexec.hydra", "-launcher", "ssh", "-localhost", "10.77.0.1")
        self.assertEqual(self.senders("node1 node2 node3", launcher=hydra), 7)
        self.assertEqual(self.senders("node1 node2", launcher=hydra), 0)


class Faults(OnHosts):
    def setUp(self):
        self.make()

    def test_loss_and_delay_change_nothing(self):
        self.network.delay(self.two, 10)
        self.two.drop(5)
        self.succeeds(self.job("traffic"))

    def test_a_link_that_returns_loses_nothing(self):
        job = self.running()
        self.network.switch.ip(f"link set {self.two.port} down")
        time.sleep(2.5)
        self.network.switch.ip(f"link set {self.two.port} up")
        self.stop.touch()
        self.succeeds(job)

    def test_absence_is_no_error(self):
        # The absent rank's queue is too short for its first callers, from either host.
        self.two.run("sh", "-c", "echo 0 > /proc/sys/net/core/somaxconn")
        self.succeeds(self.job("absent", "node1,node2,node1:2,node2:2", TERN_NOLOCAL="1",
                               TERN_PEER_TIMEOUT="2s", ABSENCE="4"))

    def test_a_suspended_job_resumes_host_by_host(self):
        job = self.running(TERN_PEER_TIMEOUT="2s")
        first, second = self.one.processes(), self.two.processes()
        for pids, number, pause in ((first + second, signal.SIGSTOP, 0.3),
                                    (first, signal.SIGCONT, 2.2), (second, signal.SIGCONT, 0)):
            for pid in pids:
                os.kill(pid, number)
            time.sleep(pause)
        self.stop.touch()
        self.succeeds(job)

    def test_a_failed_transfer_lets_go_of_its_buffer(self):
        # Short buffers make a transfer stop in the middle of a packet.
        for host in self.network.hosts:
            host.run("sh", "-c", "echo 4096 65536 65536 | tee /proc/sys/net/ipv4/tcp_[rw]mem")
        job = self.job("given_up", "node1,node2:2", TERN_NOLOCAL="1", TERN_PEER_TIMEOUT="2s",
                       TERN_PORT_RANGE="7000-7009", TERN_PROGRESS_THREAD="0")
        self.assertEqual(job.stdout.readline(), "away\n")
        # A provider's own connections are spared, as if the partition had healed for them.
        self.one.run("nft", "-f", "-", text="""table ip cut { chain in {
            type filter hook input priority 0; tcp sport 7000-7009 drop; tcp dport 7000-7009 drop
            }; chain out {
            type filter hook output priority 0; tcp sport 7000-7009 drop; tcp dport 7000-7009 drop
            }; }""")
        self.assertIn("untouched\n", self.succeeds(job))

    def test_a_thousand_strangers_at_each_listener(self):
        job = self.running()
        ports = {line.split()[3].split(":")[-1] for line in self.two.run("ss", "-Hltn").splitlines()}
        strangers = self.start(*self.one.command(sys.executable, "-c", STRANGERS,
                                                 self.two.address, *ports))
        self.assertEqual(strangers.stdout.readline(), "called\n")
        self.stop.touch()
        self.succeeds(job)

    def check_lost(self, job, host):
        start = time.monotonic()
        self.fails(job, f"rank . of this job is lost: .*{host}.*netmod {NETMOD}")
        self.assertLess(time.monotonic() - start, 2 + SLACK)

    def test_a_partition_during_traffic(self):
        job = self.running(TERN_PEER_TIMEOUT="2s")
        self.two.drop()
        self.check_lost(job, "host node")

    def test_a_partition_before_first_contact(self):
        self.two.drop()
        self.check_lost(self.job("traffic", TERN_PEER_TIMEOUT="2s"), r"10\.77\.0\.")

    def test_a_partition_behind_full_buffers(self):
        job = self.job("absent", TERN_PEER_TIMEOUT="2s", ABSENCE="60")
        self.assertEqual(job.stdout.readline(), "away\n")
        time.sleep(1)
        self.two.drop()
        self.check_lost(job, "host node2")


if __name__ == "__main__":
    namespaces.require("nft", "ss", "vde_switch", "wirefilter")
    unittest.main()
