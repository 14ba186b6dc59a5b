"""The thresholds of each stage of ``spot``.

Durations are in seconds, and a shade is a grey level from 0 to 255.
"""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class ChangeSettings:
    """The thresholds of frame differencing: changes, shot cuts and caption onsets.

    An onset is a group of edges that appear between two frames and then stay, as a caption's do.

    Attributes:
        least_step: The least time between two processed frames. The frames between them are used
            only to find a line's exact first and last frame.
        changed_shade: A pixel has changed once it differs by this much. A lower value takes noise
            for change.
        cut_shade: The least mean difference from the previous frame at a shot cut.
        cut_ratio: At a cut, that difference is also this many times the previous frame's own.
        onset_shade: The least jump of an onset's pixels between two frames.
        edge_shade: The least strength of the edges that those pixels lie on. Lower values of this
            and of ``onset_shade`` find fainter captions, and run the detector on more background.
        steady_shade: After the jump, an onset's pixels change by no more than this.
        steady_for: How long they must stay steady. It is a little less than the briefest caption.
        onset_density: The share of a small block's pixels that must be onset pixels.
        expected_onset_density: The same share, in the rows where captions have appeared before.
        plain_onset_density: An onset that is denser than this need not pass the ``rigid_shade``
            test.
        rigid_shade: The pixels of a sparser onset must change by no more than this. Slowly moving
            background seldom passes that test.
        onset_purity: The least share of a block's new edges that must then stay steady.
        novel_shade: A pixel is new to a survey if it differs by this much from all the pixels near
            it at the previous survey.
        novel_edge_shade: The least strength of the edge that such a pixel must lie on.
        novel_density: The share of a small block's pixels that must be new for its row to be
            surveyed.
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
    """The settings that decide when, where and at what resolution the detector runs.

    A size is the number of pixels that a whole frame would have in the detector's input. Credit is
    a budget of such pixels, which is spent on surveys at a higher resolution.

    Attributes:
        survey_interval: The longest time between two surveys, which look at all the rows that have
            changed.
        eager_for: For this long after the start, and after each new moving line, an onset that
            moves slowly also gets a look. At those times it is often a sign, and otherwise it
            seldom is.
        survey_sizes: The size of a routine survey, followed by the larger sizes that cost credit.
        band_size: The size used for a band, which is the rows around an onset.
        most_band_scale: The most that a band of a small video is enlarged.
        looks_to_be_wary: After this many looks at a row that has had no caption, the row's onset
            threshold is fully raised.
        most_wariness: The share by which that threshold is raised.
        wary_for: The time constant with which the threshold falls back.
        tallest_band: If the bands cover more than this share of the picture's height, a survey is
            made instead.
        first_credit: The credit that a video starts with.
        credit_for_moving: The credit that is added when the camera first moves, which brings signs
            into view.
        credit_rate: The credit that is added each second.
        most_credit: The most credit that can be saved.
        credit_for_a_line: The credit that each new moving line earns. A small standing line earns
            half as much. Footage with much text is thus looked at closely, and other footage is
            cheap.
        small_height: A line that is less tall than this in the detector's input asks for the
            largest survey size.
        every_frame: Run the detector on all of every frame, at full size.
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
    """The settings for tracking a line by its pixels between detections.

    A fit is a normalised cross-correlation, and a reach is a distance in line heights.

    Attributes:
        noticeable: A standing line is unchanged if less than this share of its strokes differ.
        replaced: The share of strokes that differ when one character has become another.
        gone: A standing line is no longer there if more than this share of its strokes are lost.
        legible: The least confidence of a reading for its line to be tracked.
        legible_if_short: The same, for a line of one or two characters.
        promising: The least detector score for an illegible standing line to be tracked anyway.
        tallest_caption: The greatest height of such a line, as a share of the picture's shorter
            side.
        faded: A line has faded out when its contrast falls to this share of what it was.
        scenery_for: How long the place of any other illegible detection is remembered, so that it
            is not read again.
        worth_verifying: The least confidence for a line to be read again when its strokes change.
        sure: The least confidence at which a reading is trusted.
        alike: A line whose strokes changed is still the same text if every character has this fit.
        fine_print_lines: A picture with this many small standing lines is a page of fine print.
        fine_print_height: The greatest height of such a line, as a share of the picture's shorter
            side.
        fit: The least fit at which a moving line counts as found.
        good_fit: At this fit, the search for a moving line stops.
        near_reach: The radius of the first search around a line's predicted position.
        far_reach: The radius of the second search, which follows if the first finds no good fit.
        least_move: In pixels. A smaller move is taken for compression noise.
        settle_for: A line that has not moved for this long is standing.
        coast_for: A moving line that cannot be found keeps its predicted motion for this long.
        least_in_view: A line has left once less than this share of its length is in the picture.
        follows_motion: Keep tracking a line that starts to move. Otherwise it is dropped, unless it
            appeared as a caption does.
        history_for: How many seconds of video are kept, for tracking a new line backwards.
        history_bytes: The most memory that those frames may take.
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
    """The settings for matching detections to lines, and for choosing which ones to read.

    Lengths are in line heights.

    Attributes:
        same_place: The least IoU at which a detection confirms a line without being read.
        same_ends: The ends of such a detection must also be this close to the line's ends.
        same_height: The ratio of their heights must also be less than this.
        min_affinity: The least IoU, scaled by the similarity of the texts, at which two lines are
            joined.
        same_text: The least similarity of the texts of two lines that are joined.
        explained: A detection at a lower resolution is ignored if known lines cover this share of
            it.
        rival_overlap: Two lines are rivals, or duplicates, if they share this much of the smaller
            one.
        least_score: A new detection with a lower score is not read, since hardly any of those are
            text.
        least_score_if_short: The same, for a box of one or two characters.
        reads_if_moving: A moving line whose text is uncertain is read until it has this many
            readings.
        reads_if_standing: The same, for a standing line.
        reads_always: Read every detection.
        captions_only: Read only a detection that has just appeared, is centred, or is long.
        most_misses: An uncertain line, or one with a rival, ends after this many looks in a row
            miss it.
        least_seen_height: In pixels of the detector's input. A look does not count as missing a
            line that is less tall than this.
        memory: How long a line that has ended may still be found again.
        crowd: When there are at least this many new detections, each that looks like a line that
            has just ended takes that line's reading. That avoids reading a page again after it
            scrolls.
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
    """The settings for turning a line that has ended into a track.

    Attributes:
        least_plausibility: Text is reported if the probability that its box and reading are right
            is at least this. An F-score is best when this is near half of that score. A higher
            value gives less false text.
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
    """The settings of every stage of the engine."""

    change: ChangeSettings = ChangeSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    propagation: PropagationSettings = PropagationSettings()
    association: AssociationSettings = AssociationSettings()
    finish: FinishSettings = FinishSettings()

    @classmethod
    def of(
        cls, every_frame: bool = False, words: bool = False, subtitles: bool = False
    ) -> Settings:
        """Build the settings that go with the options of ``spot``.

        Args:
            every_frame: Detect and read on all of every frame.
            words: Split lines into words.
            subtitles: Look only for subtitles. It changes no setting if ``every_frame`` is set.

        Returns:
            The settings of all the stages.
        """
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
