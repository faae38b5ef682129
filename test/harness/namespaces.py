"""Test hosts on a bridge, each with its own network and host name.

    with Network(2) as network:
        one, two = network.hosts
        one.run("ip", "address")                    # checked; returns the output
        subprocess.Popen(two.command("prog", "x"))  # anything else
        network.rsh                                 # a stand-in for ssh: rsh HOST WORDS...

Call require() first: it exits with 77 where namespaces cannot be made. The namespaces have no
names and no link to the machine's own network. Each is held by a process that ends with the test,
so nothing is left even if the test is killed.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

os.environ["PATH"] += ":/usr/sbin:/sbin"


def available():
    """For a file of which only some tests need hosts."""
    return (all(map(shutil.which, ("ip", "unshare", "nsenter")))
            and subprocess.run(["unshare", "--net", "--uts", "true"], capture_output=True).returncode == 0)


def require(*programs):
    """Skips the whole test file unless it can make hosts and has these programs."""
    missing = [name for name in ("ip", "unshare", "nsenter", *programs) if not shutil.which(name)]
    if missing:
        print("skipped: needs", ", ".join(missing))
        sys.exit(77)
    if not available():
        print("skipped: needs root, to make network namespaces")
        sys.exit(77)


class Host:
    """A namespace with only a loopback interface, which is down unless asked for."""

    def __init__(self, name, loopback=True):
        self.name = name
        self.address = self.address6 = self.port = None
        hold = 'echo "$0" > /proc/sys/kernel/hostname && echo && exec cat'
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "sh", "-c", hold, name],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self._holder.stdout.readline():
            raise RuntimeError("cannot make a network namespace")
        self.pid = self._holder.pid
        if loopback:
            self.ip("link set lo up")

    def command(self, *words):
        """The command line that runs these words here, with no process in between."""
        return ["nsenter", "--target", str(self.pid), "--net", "--uts", *map(str, words)]

    def run(self, *words, text=None):
        return subprocess.run(self.command(*words), input=text, stdout=subprocess.PIPE, text=True,
                              check=True, timeout=60).stdout

    def ip(self, *lines):
        self.run("ip", "-batch", "-", text="\n".join(lines) + "\n")

    def processes(self):
        """The ids of the processes that were started here and still run."""
        namespace = os.readlink(f"/proc/{self.pid}/ns/net")
        found = []
        for entry in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if int(entry) != self.pid and os.readlink(f"/proc/{entry}/ns/net") == namespace:
                    found.append(int(entry))
        return found

    def drop(self, percent=100):
        """Loses this share of the packets to and from other hosts. Needs nft."""
        chance = f"numgen random mod 100 < {percent}" if percent < 100 else ""
        # Outgoing packets are lost on the bridge's side: a drop here would be told to the sender.
        for host, device in ((self, "eth0"), (self.switch, self.port)):
            host.run("nft", "-f", "-", text=f"""
                table netdev loss_{device} {{ chain in {{
                    type filter hook ingress device "{device}" priority 0
                    {chance} drop
                }}
                }}""")

    def mend(self):
        """Undoes drop()."""
        for host, device in ((self, "eth0"), (self.switch, self.port)):
            host.run("nft", "delete", "table", "netdev", f"loss_{device}")

    def close(self):
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._holder.kill()
        self._holder.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Network(contextlib.ExitStack):
    """Hosts node1, node2... whose eth0 has 10.77.0.N/24, fd77::N/64, or both."""

    def __init__(self, count, ipv4=True, ipv6=False):
        super().__init__()
        try:
            self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
            self.switch = self.enter_context(Host("switch"))
            self.switch.ip("link add hub type bridge mcast_snooping 0", "link set hub up")
            self.hosts = [self._add_host(number + 1, ipv4, ipv6) for number in range(count)]
            self.rsh = self._write_rsh()
        except BaseException:
            self.close()
            raise

    def _add_host(self, number, ipv4, ipv6):
        host = self.enter_context(Host(f"node{number}"))
        host.switch, host.port = self.switch, f"port{number}"
        self.switch.ip(f"link add {host.port} type veth peer name eth0 netns {host.pid}",
                       f"link set {host.port} master hub up")
        if ipv4:
            host.address = f"10.77.0.{number}"
            host.ip(f"address add {host.address}/24 dev eth0")
        if ipv6:
            host.address6 = f"fd77::{number}"
            host.ip(f"address add {host.address6}/64 dev eth0 nodad")
        host.ip("link set eth0 up")
        return host

    def _write_rsh(self):
        """Like ssh, it skips options and gives the joined words to a shell on the host."""
        cases = "".join(
            f"  {'|'.join(filter(None, (host.name, host.address, host.address6)))}) "
            f"pid={host.pid};;\n" for host in self.hosts)
        path = self.folder / "rsh"
        path.write_text(
            '#!/bin/sh\n'
            'while :; do case $1 in -[olp]) shift 2;; -*) shift;; *) break;; esac; done\n'
            f'case $1 in\n{cases}  *) echo "rsh: no host $1" >&2; exit 255;;\nesac\n'
            'shift\nexec nsenter --target $pid --net --uts sh -c "$*"\n')
        path.chmod(0o755)
        return str(path)

    def delay(self, host, milliseconds):
        """Delays the host's link in each direction. Needs vde_switch and wirefilter."""
        near, far, bridge = (f"{word}{host.port}" for word in ("near", "far", "br"))
        self.switch.ip(f"tuntap add {near} mode tap", f"tuntap add {far} mode tap",
                       f"link add {bridge} type bridge mcast_snooping 0", f"link set {bridge} up",
                       f"link set {host.port} master {bridge}",
                       f"link set {near} master {bridge} up", f"link set {far} master hub up")
        plug = self.folder / near
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(self.switch.command("vde_switch", "--daemon", "--hub", "--tap", near,
                                           "--sock", plug),
                       stdin=subprocess.DEVNULL, check=True, **quiet)
        wire = subprocess.Popen(
            self.switch.command("wirefilter", "-v", f"{plug}:tap://{far}", "-d", milliseconds),
            stdin=subprocess.PIPE, **quiet)
        self.callback(wire.communicate)
        self.callback(wire.kill)
