"""Stage 1, schedule: chooses the frames, rows and resolution on which the detector runs."""
