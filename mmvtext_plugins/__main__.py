import sys

from mmvtext_plugins.cli.main import main

sys.exit(main())
