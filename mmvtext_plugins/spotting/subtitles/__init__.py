"""The decisions that need the whole video: each line's role, and the subtitle cues."""
