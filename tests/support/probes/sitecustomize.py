"""On PYTHONPATH, this adds the probes in this folder to the rules and actions of the server and its workers."""

import os
import sys
import time
from pathlib import Path

from fuselens import rules
from fuselens.transform import actions

rules.__path__.append(str(Path(__file__).with_name("rules")))
actions.__path__.append(str(Path(__file__).with_name("actions")))

if "PROBE_HOLDS_WORKERS" in os.environ and "fuselens.workspace.worker" in " ".join(sys.orig_argv):
    while not Path(os.environ["PROBE_FOLDER"], "go").exists():
        time.sleep(0.01)
