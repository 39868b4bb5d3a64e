"""The network namespace that keeps a real agent away from the real API."""

import os
import sys
from pathlib import Path

AGENTS_FOLDER = "RIG_AGENTS"
OUTER_NETWORK = "RIG_OUTER_NETWORK"


def network(pid: int | str = "self") -> str:
    return os.readlink(f"/proc/{pid}/ns/net")


def isolated() -> bool:
    """Whether this process was started through `tests.rig.isolate`, and has only loopback."""
    if OUTER_NETWORK not in os.environ or os.environ[OUTER_NETWORK] == network():
        return False
    # Some kernels put idle tunnel devices into every new namespace, so the routes tell.
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    return all(route.split()[0] == "lo" for route in routes)


def search_path(agents: Path) -> str:
    """The running Python's folder, the agents, and the system's programs."""
    system = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin")
    return os.pathsep.join([str(Path(sys.executable).parent), str(agents / "bin"), *system])
