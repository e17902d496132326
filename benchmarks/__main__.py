"""Every speed table, one after another. It takes one to two hours on two cores.

python -m benchmarks
"""

import subprocess
import sys

for name in ("engine", "reading", "embedding", "audit", "commands", "neighbors", "scale"):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
