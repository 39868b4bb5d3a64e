"""Makes stepwatch's own processes see Linux as macOS shows itself. It goes on PYTHONPATH.

It switches `stepwatch.system`, so there is no prctl, inotify, namespace, Landlock or inherited
mark. It also hides the environment of the programs that Apple ships, as that kernel does. Only two
calls stay Linux's, for want of the Mac's: a socket's peer, and a process's age.
"""

import importlib.util
import os
import socket
import struct
import sys
import time

APPLES = {"sh", "dash", "bash", "zsh", "sleep", "tail", "cat", "env", "make", "perl"}

if any("stepwatch" in word for word in sys.orig_argv[:6]) and importlib.util.find_spec("stepwatch"):
    import psutil

    from stepwatch import system

    def peer_pid(link):
        return struct.unpack("3i", link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]

    def process_age(created):
        return time.clock_gettime(time.CLOCK_BOOTTIME) - (created - psutil.boot_time())

    def environ(process, usual=psutil.Process.environ):
        return {} if os.path.basename(process.exe()) in APPLES else usual(process)

    system.IS_LINUX, system.IS_MACOS = False, True
    system.peer_pid, system.process_age, psutil.Process.environ = peer_pid, process_age, environ
