"""The thresholds of each stage of ``spot``. Durations are seconds, and shades are grey levels."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ChangeSettings:
    """What counts as a change from one frame to the next.

    Attributes:
        least_step: Frames closer together than this are looked at only to place a line's ends.
        changed_shade: A pixel has changed once it differs by this much. Lower takes noise for it.
        cut_shade, cut_ratio: A new shot differs from the frame before by this much on average,
            and by this many times as much as that frame did from its own predecessor.
        onset_shade, edge_shade: A caption's pixels jump by the first, and lie on edges as strong
            as the second. Lower finds fainter captions, and runs the detector on more scenery.
        steady_shade, steady_for: Then they stay within this shade for this long, which is a
            little less than the briefest caption.
        onset_density: The share of a small block that must be such pixels.
        expected_onset_density: The same in the rows where captions have appeared before.
        plain_onset_density, rigid_shade: A sparser onset than the first must stay within the
            second. Scenery that creeps seldom does.
        onset_purity: The least share of a block's jumping edges that then stay.
        novel_shade, novel_edge_shade, novel_density: The same for what a survey looks at: pixels
            that differ from all those near them at the last one, and lie on edges.
    """

    least_step: float = 0.028
    changed_shade: int = 12
    cut_shade: float = 12
    cut_ratio: float = 2.5
    onset_shade: int = 32
    edge_shade: int = 56
    steady_shade: int = 16
    steady_for: float = 0.11
    onset_density: float = 0.12
    expected_onset_density: float = 0.07
    plain_onset_density: float = 0.3
    rigid_shade: int = 4
    onset_purity: float = 0.6
    novel_shade: int = 16
    novel_edge_shade: int = 40
    novel_density: float = 0.1


@dataclass(frozen=True)
class ScheduleSettings:
    """When and where the detector looks. Sizes are the pixels that it sees of a whole frame.

    Attributes:
        survey_interval: The longest time between two looks at all the rows that have changed.
        eager_for: For this long after the start, and after each new line that moves, what creeps
            into view gets a band too. It is often a sign there, and seldom one elsewhere.
        survey_sizes: The size of a routine survey, then those of closer ones, which cost credit.
        band_size: The size at which a band is looked at, where something like a caption appeared.
        most_band_scale: It enlarges a small video by no more than this.
        looks_to_be_wary, most_wariness, wary_for: After so many looks at a row where no caption
            has been, its onsets must be denser by this share. That wears off in this time.
        tallest_band: A taller band, as a share of the picture, gets a survey instead.
        first_credit, credit_rate, most_credit: The pixels for closer surveys that a video starts
            with, gains each second, and can save up.
        credit_for_moving: What it gains when its camera first moves, and brings signs into view.
        credit_for_a_line: What each new line earns if it moves, and twice what a small standing
            one does. So footage that is rich in text is looked at closely, and the rest is cheap.
        small_height: A line lower than this in the detector's input gains from a closer look.
        every_frame: Look at all of each frame, in full.
        captions_only: Survey only rows where something has appeared that stands still.
    """

    survey_interval: float = 0.5
    eager_for: float = 2
    survey_sizes: tuple[int, ...] = (512 * 288, 960 * 544, 1312 * 736)
    band_size: int = 896 * 504
    most_band_scale: float = 1.25
    looks_to_be_wary: int = 3
    most_wariness: float = 1.0
    wary_for: float = 10
    tallest_band: float = 0.4
    first_credit: float = 6e5
    credit_for_moving: float = 1.3e6
    credit_rate: float = 8e4
    most_credit: float = 3.5e6
    credit_for_a_line: float = 6e5
    small_height: float = 15
    every_frame: bool = False
    captions_only: bool = False


@dataclass(frozen=True)
class PropagationSettings:
    """How a line is followed by its pixels. A fit is a correlation, and a reach is line heights.

    Attributes:
        noticeable, replaced, gone: Shares of a standing line's strokes. Below the first nothing
            has happened; at the second, one character has become another; above the third the
            line is no longer there.
        legible, legible_if_short: The confidence from which a line is followed, and that for a line
            of one or two characters.
        promising: The detector's score from which a standing line is followed although illegible,
            if it is no higher than ``tallest_caption``, a share of the picture's shorter side.
        faded: A line has faded away at this share of the contrast that it had.
        scenery_for: How long the place of another illegible one is remembered, and not read again.
        worth_verifying: The confidence from which a line is read again when its strokes change.
        sure: The confidence from which a reading is believed.
        alike: The fit of each character at which changed strokes are still the same text.
        fine_print_lines, fine_print_height: So many standing lines, each lower than this share of
            the picture's shorter side, make a page of small print.
        fit, good_fit: A moving line is found at the first, and is looked for no further at the
            second.
        near_reach, far_reach: How far from its expected place it is looked for at first, and then.
        least_move: In pixels. A smaller move is the codec's noise.
        settle_for: A line that has not moved for this long is standing.
        coast_for: A moving line that cannot be found goes on with the camera for this long.
        least_in_view: A line has left once less than this share of its length is in the picture.
        follows_motion: Follow a line that sets off. Otherwise it ends there.
        history_for, history_bytes: How much video is kept, to follow a new line back.
    """

    noticeable: float = 0.08
    replaced: float = 0.25
    gone: float = 0.6
    legible: float = 0.5
    legible_if_short: float = 0.7
    promising: float = 0.77
    tallest_caption: float = 0.2
    faded: float = 0.15
    scenery_for: float = 5
    worth_verifying: float = 0.8
    sure: float = 0.9
    alike: float = 0.7
    fine_print_lines: int = 15
    fine_print_height: float = 0.028
    fit: float = 0.55
    good_fit: float = 0.75
    near_reach: float = 0.3
    far_reach: float = 1.5
    least_move: float = 0.6
    settle_for: float = 0.2
    coast_for: float = 0.3
    least_in_view: float = 0.35
    follows_motion: bool = True
    history_for: float = 3
    history_bytes: int = 110 << 20


@dataclass(frozen=True)
class AssociationSettings:
    """Which detection is which line, and which ones are read. Lengths are line heights.

    Attributes:
        same_place: The least IoU at which a detection confirms a line without being read.
        same_ends, same_height: It must also end within the first of the line's ends, and differ
            in height by less than the second as a ratio.
        min_affinity: The least IoU, scaled by the texts' likeness, that joins two lines.
        same_text: The least likeness of their texts.
        explained: A detection from a coarser look is ignored if known lines cover this much of it.
        rival_overlap: Lines that share this much of the smaller one are two views of one text.
        least_score, least_score_if_short: A new detection that scores less is not read, since
            hardly any are text. The second is for a box of a character or two.
        reads_if_moving, reads_if_standing: The most readings that an unsure line gets to vote on.
        reads_always: Read every detection.
        captions_only: Read only a detection that has just appeared, is centred, or is long.
        most_misses: An unsure line, or one with a rival, ends after so many looks miss it.
        least_seen_height: In pixels of the detector's input. It is not said to miss a lower line.
        memory: How long a line that has ended may still be found again.
        crowd: From this many new detections on, those that look like a line that has just ended
            take its reading. That spares reading a page again after it scrolls.
    """

    same_place: float = 0.5
    same_ends: float = 0.6
    same_height: float = 1.7
    min_affinity: float = 0.2
    same_text: float = 0.6
    explained: float = 0.6
    rival_overlap: float = 0.5
    least_score: float = 0.64
    least_score_if_short: float = 0.78
    reads_if_moving: int = 4
    reads_if_standing: int = 2
    reads_always: bool = False
    captions_only: bool = False
    most_misses: int = 3
    least_seen_height: float = 11
    memory: float = 1.5
    crowd: int = 12


@dataclass(frozen=True)
class FinishSettings:
    """How a line that has ended becomes a track.

    Attributes:
        least_plausibility: Text is reported from this chance that its box and reading are right.
            F-scores are best near half their own value; higher gives less false text.
        shape_smoothing: A moving line's shape is the mean of its detections within about this time.
        longest_filled_gap: A line that was lost for longer has no boxes for that time.
        still_share: A line is still if it spends this share of its frames in one place.
        words: Split every line at its spaces.
    """

    least_plausibility: float = 0.25
    shape_smoothing: float = 1.0
    longest_filled_gap: float = 0.6
    still_share: float = 0.6
    words: bool = False


@dataclass(frozen=True)
class Settings:
    """The settings of every stage."""

    change: ChangeSettings = ChangeSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    propagation: PropagationSettings = PropagationSettings()
    association: AssociationSettings = AssociationSettings()
    finish: FinishSettings = FinishSettings()

    @classmethod
    def of(
        cls, every_frame: bool = False, words: bool = False, subtitles: bool = False
    ) -> Settings:
        """The settings for the options of ``spot``."""
        settings = cls(
            schedule=ScheduleSettings(every_frame=every_frame),
            association=AssociationSettings(reads_always=every_frame),
            finish=FinishSettings(words=words),
        )
        if not subtitles or every_frame:
            return settings
        return replace(
            settings,
            change=ChangeSettings(least_step=0.06, steady_for=0.07),
            schedule=ScheduleSettings(captions_only=True, most_wariness=2, eager_for=0),
            propagation=PropagationSettings(follows_motion=False, history_for=1.5),
            association=AssociationSettings(captions_only=True, memory=0.5),
        )
