"""gdb loads this with an installed libweft.so. Otherwise: source weft-gdb.py"""

import importlib
import os
import sys

sys.dont_write_bytecode = True
sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))
importlib.import_module("weft_command.gdb_commands")
del sys.path[0]
