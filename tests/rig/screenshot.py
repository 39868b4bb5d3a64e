"""Usage: python -m tests.rig.screenshot FILE.png. Takes the demo at its false claim."""

import os
import sys
import tempfile

from tests.bench import until
from tests.rig.tmux import Tmux


def main(file):
    with tempfile.TemporaryDirectory() as home:
        env = {"HOME": home, "PATH": os.environ["PATH"]}
        with Tmux(env, home, [sys.executable, "-m", "stepwatch", "demo"], 150, 36) as screen:
            screen.wait_for("Broke at step 20", 300)
            screen.wait_for('Says "All tests pass", but', 120)
            for step in range(1, 26):  # On a busy machine the background checks skip some.
                screen.type(f"g{step}\r")
                if "Not verified" in screen.wait_for(f"Verify · step {step} "):
                    screen.keys("v")
                until(lambda: "clean room:" in screen.screen(), "the verdict")
            screen.type("g20\r")
            screen.wait_for("moved")
            assert sys.base_prefix not in screen.wait_for("Verify · step 20"), "a path shows"
            screen.png(file)
            screen.keys("q")
            screen.exit_code()


if __name__ == "__main__":
    main(sys.argv[1])
