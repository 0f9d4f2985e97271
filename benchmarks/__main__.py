import sys
import warnings
from importlib import import_module

MODULES = (
    "lloyd",
    "wide",
    "seeding",
    "calls",
    "resources",
    "search",
    "variants",
    "selection",
    "tables",
    "drivers",
)

warnings.simplefilter("ignore")
for name in sys.argv[1:] or MODULES:
    import_module(f"benchmarks.{name}").run()
