import subprocess
import sys

MODULES = (
    "lloyd",
    "wide",
    "seeding",
    "calls",
    "unseen",
    "resources",
    "scale",
    "search",
    "variants",
    "selection",
    "tables",
    "jobs",
    "pictures",
    "large_files",
    "drivers",
    "methods",
    "gpu",
)

# A process for each, so that none inherits another's memory or threads.
for name in sys.argv[1:] or MODULES:
    script = f"from benchmarks import {name}; {name}.run()"
    subprocess.run([sys.executable, "-W", "ignore", "-c", script], check=True)
