"""A small Slurm cluster in network namespaces, with its own munge key and nothing outside a
temporary folder. "slurm.py COMMAND..." runs a command on its first node."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "harness"))
import namespaces

PROGRAMS = ("munged", "slurmctld", "slurmd", "srun", "salloc", "sinfo")

CONFIGURATION = """\
ClusterName=test
SlurmctldHost=node1({controller})
SlurmUser=root
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool.%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
MpiDefault=none
MailProg=/bin/true
PlugStackConfig=/dev/null
{nodes}
PartitionName=all Nodes=ALL Default=YES State=UP
"""


class Cluster(contextlib.ExitStack):
    def __init__(self, count):
        super().__init__()
        try:
            self._start(count)
        except BaseException:
            self.close()
            raise

    def command(self, *words):
        return self.hosts[0].command("env", f"SLURM_CONF={self.folder}/slurm.conf", *words)

    def _start(self, count):
        network = self.enter_context(namespaces.Network(count))
        self.hosts, self.folder = network.hosts, network.folder
        folder, first = self.folder, self.hosts[0]
        folder.chmod(0o755)
        (folder / "key").write_bytes(os.urandom(64))
        (folder / "key").chmod(0o600)
        nodes = "\n".join(f"NodeName={host.name} NodeAddr={host.address} CPUs=4" for host in self.hosts)
        (folder / "slurm.conf").write_text(
            CONFIGURATION.format(folder=folder, controller=first.address, nodes=nodes))

        self._serve(first, "munged", "--foreground", f"--socket={folder}/munge",
                    f"--key-file={folder}/key", f"--pid-file={folder}/munge.pid",
                    f"--seed-file={folder}/seed")
        self._wait_for((folder / "munge").exists)
        self._serve(first, "slurmctld", "-D", "-f", folder / "slurm.conf")
        self._wait_for(lambda: ":6817" in first.run("ss", "-ltn"))
        for host in self.hosts:
            self._serve(host, "slurmd", "-D", "-N", host.name, "-f", folder / "slurm.conf")
        states = self.command("sinfo", "--noheader", "--Node", "--format=%t")
        self._wait_for(lambda: subprocess.check_output(states).split() == [b"idle"] * count)

    def _serve(self, host, *words):
        with (self.folder / "log").open("a") as log:
            daemon = subprocess.Popen(host.command(*words), stdin=subprocess.DEVNULL, stdout=log,
                                      stderr=log, cwd=self.folder)
        self.callback(daemon.wait)
        self.callback(daemon.kill)

    def _wait_for(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            if time.monotonic() > deadline:
                raise RuntimeError("Slurm did not start:\n" + (self.folder / "log").read_text())
            time.sleep(0.1)


if __name__ == "__main__":
    namespaces.require(*PROGRAMS)
    with Cluster(1) as cluster:
        sys.exit(subprocess.run(cluster.command(*sys.argv[1:])).returncode)
