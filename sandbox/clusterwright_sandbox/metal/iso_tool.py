"""A `genisoimage` for Ironic's config drives and virtual CDs. It wraps pycdlib's, which needs no system package."""

import argparse
import runpy
import sys
import sysconfig
from pathlib import Path

# Drop the boot record options. pycdlib's tool cannot write a CD's boot record, and nothing here would read it.
boot_record = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
for option in ("-e", "-b", "-boot-load-size"):
    boot_record.add_argument(option)
for option in ("-no-emul-boot", "-boot-info-table"):
    boot_record.add_argument(option, action="store_true")
sys.argv[1:] = boot_record.parse_known_args()[1]
runpy.run_path(str(Path(sysconfig.get_path("scripts"), "pycdlib-genisoimage")), run_name="__main__")
