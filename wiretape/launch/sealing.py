"""A user and network namespace for the command, in which the tap is the only address that answers.

wiretape itself stays outside, so what it is asked to let through still leaves. A socket belongs for good to
the namespace it was made in: a short-lived child makes the namespace and the tap's socket, and hands both out.
"""

import errno
import os
import socket
import struct
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from wiretape_protocols.errors import UsageError

_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1
_IFREQ = "16sH22x"

_REASONS = {
    errno.EPERM: "a container's seccomp profile, AppArmor or kernel.unprivileged_userns_clone forbids them",
    errno.EACCES: "AppArmor or SELinux forbids them",
    errno.ENOSPC: "user.max_user_namespaces or user.max_net_namespaces allows no more",
    errno.EINVAL: "the kernel was built without them",
    errno.ENOSYS: "the kernel or its sandbox does not have them",
}

if sys.platform == "linux":
    import fcntl

    class Seal:
        """Namespaces with no network but loopback. The tap listens on `socket`, and the command calls `enter`."""

        def __init__(self, family: socket.AddressFamily) -> None:
            self._namespaces: list[int] = []
            try:
                with ExitStack() as cleanup:
                    ours, theirs = socket.socketpair()
                    with theirs:
                        if not (pid := os.fork()):  # Only a process with one thread may unshare.
                            _make_namespaces(theirs, ours, family)
                    cleanup.callback(os.waitpid, pid, 0)
                    cleanup.enter_context(ours)
                    self.socket = _receive(ours)
                    _map_ids(pid)
                    self._namespaces = [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
            except OSError as error:
                reason = _REASONS.get(error.errno or 0, "they could not be set up")
                raise UsageError(
                    f"--sealed needs user and network namespaces, and here {reason} ({error.strerror}). "
                    "Allow them, or run wiretape in a container that has no network and leave --sealed out"
                ) from None

        def enter(self) -> None:
            """Between fork and exec."""
            for namespace in self._namespaces:
                os.setns(namespace)

        def close(self) -> None:
            while self._namespaces:
                os.close(self._namespaces.pop())

    def _make_namespaces(parent: socket.socket, parents_end: socket.socket, family: socket.AddressFamily) -> None:
        try:
            parents_end.close()
            os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
            inside = socket.socket(family)
            fcntl.ioctl(inside, _SIOCSIFFLAGS, struct.pack(_IFREQ, b"lo", _IFF_UP))
            socket.send_fds(parent, [b"0"], [inside.fileno()])
            parent.recv(1)  # The namespaces can be opened only while a process is in them.
        except OSError as error:
            parent.send(b"%d" % (error.errno or errno.EIO))
        finally:
            os._exit(0)

    def _receive(child: socket.socket) -> socket.socket:
        message, descriptors, _, _ = socket.recv_fds(child, 16, 1)
        if not descriptors:
            number = int(message or errno.EPERM)  # A seccomp filter may kill where it could refuse.
            raise OSError(number, os.strerror(number))
        inside = socket.socket(fileno=descriptors[0])
        inside.set_inheritable(False)
        return inside

    def _map_ids(pid: int) -> None:
        """Every id stands for itself. Root may map them all, and so keeps its rights over others' files."""
        for name, own in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
            target = Path(f"/proc/{pid}/{name}")
            ranges = [line.split() for line in Path("/proc/self", name).read_text().splitlines()]
            with suppress(PermissionError):
                target.write_text("".join(f"{first} {first} {count}\n" for first, _, count in ranges))
                continue
            if name == "gid_map":
                target.with_name("setgroups").write_text("deny")
            target.write_text(f"{own} {own} 1\n")

else:

    class Seal:
        """Refuses to be made, since only Linux has network namespaces."""

        socket: "socket.socket"

        def __init__(self, family: int) -> None:
            raise UsageError("--sealed needs network namespaces, which only Linux has. Run wiretape in a container")

        def enter(self) -> None: ...
        def close(self) -> None: ...
