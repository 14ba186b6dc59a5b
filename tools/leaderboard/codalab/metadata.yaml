command: python3 $program/score.py $input $output paper
description: Video text tracking and spotting scores
