import sys

from stepwatch.cli.main import main

sys.exit(main())
