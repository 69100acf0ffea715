import sys

from fuselens.cli.main import main

sys.exit(main())
