"""Usage: python -m tests.rig.screenshot FILE.png. Takes the demo at its false claim."""

import os
import sys
import tempfile

from tests.rig.tmux import Tmux


def main(file):
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        with Tmux(env, home, [sys.executable, "-m", "stepwatch", "demo"], 150, 36) as screen:
            screen.wait_for("Broke at step 20", 120)
            screen.wait_for('Says "All tests pass", but', 120)
            screen.keys("g", "2", "0", "Enter")
            screen.wait_for("moved")
            screen.png(file)
            screen.keys("q")
            screen.exit_code()


if __name__ == "__main__":
    main(sys.argv[1])
