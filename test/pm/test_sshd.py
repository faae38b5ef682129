"""Jobs over three network namespaces, through a real sshd on each."""

import contextlib
import os
import shutil
import subprocess
import unittest

from launching import ACTOR, MPIEXEC, LaunchCase, column, eventually

import namespaces


class OverSsh(LaunchCase):
    @classmethod
    def setUpClass(cls):
        stack = contextlib.ExitStack()
        cls.addClassCleanup(stack.close)
        network = stack.enter_context(namespaces.Network(3))
        cls.hosts, folder = network.hosts, network.folder
        for key in ("host", "user"):
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        (folder / "known").write_text("* " + (folder / "host.pub").read_text())
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\nUsePAM yes\nPidFile none\n"
            f"PermitUserRC no\nSetEnv HOME={folder}\n")
        (folder / "ssh_config").write_text(
            f"IdentityFile {folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {folder}/known\nKexAlgorithms curve25519-sha256\n"
            + "".join(f"Host {host.name}\n  HostName {host.address}\n" for host in cls.hosts))
        cls.ssh = f"{shutil.which('ssh')} -F {folder}/ssh_config"
        # sshd needs /run/sshd, which it gets in a mount namespace of its own.
        script = 'mount -t tmpfs none /run && mkdir /run/sshd && exec "$0" -D -e -f "$1"'
        for host in cls.hosts:
            log = folder / f"{host.name}.log"
            with log.open("w") as file:
                server = subprocess.Popen(
                    host.command("unshare", "--mount", "sh", "-c", script, shutil.which("sshd"),
                                 folder / "sshd_config"), stdin=subprocess.DEVNULL, stderr=file)
            stack.callback(server.wait)
            stack.callback(server.kill)
            if not eventually(lambda: "listening" in log.read_text()):
                raise RuntimeError(log.read_text())

    def setUp(self):
        super().setUp()
        del self.env["TERN_INTERFACES"]

    def launch(self, *words, origin=0, **options):
        command = self.hosts[origin].command(MPIEXEC, "-launcher-exec", self.ssh, *words)
        return self.start(*command, **options)

    def test_job(self):
        self.write("hosts", "node1 slots=2\nroot@node2 slots=1\n10.77.0.3 slots=2\n")
        output, _ = self.finish(self.launch("-f", "hosts", ACTOR, "report"))
        self.assertEqual(column(output, "host"), "node1 node1 node2 node3 node3")
        self.assertEqual(column(output, "shared"), "2 2 1 2 2")
        self.assertEqual(column(output, "sum"), "10 10 10 10 10")

    def test_input_and_awkward_text(self):
        text, data = "a 'b' \"$c\"\né`x`", os.urandom(1_000_000)
        job = self.launch("-host", "node2", "-genv", "V", text, "sh", "-c", 'printf %s "$0$V"; cat',
                          text, stdin=subprocess.PIPE)
        self.assertTrue(self.finish(job, data=data, decode=False)[0] == 2 * text.encode() + data)

    def test_spawn_onto_another_host(self):
        job = self.launch("-host", "node1,node2", ACTOR, "spawn", 2, "host=node3", ACTOR, "report")
        output, _ = self.finish(job)
        self.assertIn("parent on node1 met node3", output)
        self.assertEqual(column(output, "host"), "node3 node3")

    def test_connect_between_hosts(self):
        server = self.launch("-host", "node2,node1", ACTOR, "serve")
        port = self.read_until(server.stdout, "\n").strip()
        client = self.launch("-host", "node3,node2", ACTOR, "connect", port, origin=1)
        self.assertEqual(self.finish(client)[0], "client on node3 met node2\n")
        self.assertEqual(self.finish(server)[0], "server on node2 met node3\n")

    def test_remote_crash(self):
        job = self.launch("-host", "node1,node2,node3", ACTOR, "fail", "signal", 11)
        self.assertIn("rank 2 on node3 was killed by signal 11", self.finish(job, 139)[1])

    def test_killing_mpiexec_clears_every_host(self):
        job = self.launch("-host", "node1,node2,node3", ACTOR, "hang")
        self.read_until(job.stdout, "ready", 3)
        job.kill()
        # Only sshd remains.
        self.assertTrue(eventually(lambda: all(len(host.processes()) == 1 for host in self.hosts)))

    def test_host_that_is_not_there(self):
        job = self.launch("-host", "node2,10.77.0.9", ACTOR, "hang", env={"TERN_HOST_TIMEOUT": "5s"})
        self.assertIn("cannot start a proxy on host 10.77.0.9", self.finish(job, 1)[1])


if __name__ == "__main__":
    namespaces.require("ssh", "sshd", "ssh-keygen")
    unittest.main()
