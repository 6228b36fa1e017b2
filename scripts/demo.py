"""`make demo`. Arguments change the recipe, such as train:max_minutes=5."""

import sys

from srgan.cli.demo import run_demo
from srgan.process.settings import keep_freed_memory

if __name__ == "__main__":
    keep_freed_memory()
    sys.exit(run_demo(sys.argv[1:]))
