"""A CodaLab or Codabench scoring program. Usage: score.py INPUT OUTPUT [PROTOCOL]"""

import sys

from mmvtext_plugins import InputError
from mmvtext_plugins.evaluation.leaderboard import score_codalab

if __name__ == "__main__":
    try:
        print(score_codalab(*sys.argv[1:]))
    except InputError as error:
        sys.exit(f"The submission was refused: {error}")
