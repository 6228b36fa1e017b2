"""Play your own music by your expression, as in Sultanov and others (2025). Enter skips a song.

python examples/mood_playlist.py MUSIC [VIDEO]

MUSIC has a folder for each label, such as happy, sad and neutral. Without a video it takes the
camera. FFmpeg's ffplay plays the songs. An expression is not a feeling: skip what does not suit.
"""

import queue
import random
import subprocess
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Protocol

from srgan import ExpressionStream, FaceStream, Upscaler
from srgan.media.video import Frame, VideoReader, camera_frames

SUFFIXES = {".mp3", ".m4a", ".ogg", ".opus", ".flac", ".wav"}
SECONDS_HEARD, LEAD = 1.5, 0.1  # A new expression must lead the last by this, over so long.


class Player(Protocol):
    def play(self, song: Path) -> None: ...
    def is_playing(self) -> bool: ...


class Playlist:
    def __init__(self, music: Path) -> None:
        self.songs: dict[str, list[Path]] = {}
        for song in sorted(music.glob("*/**/*")):
            if song.suffix.lower() in SUFFIXES:
                self.songs.setdefault(song.relative_to(music).parts[0].lower(), []).append(song)
        self.skips: Counter[tuple[str, Path]] = Counter()

    def choose(self, mood: str, last: Path | None) -> Path:
        """The least skipped under this mood. Another mood's song counts as skipped once."""
        songs = [(own, song) for own in self.songs for song in self.songs[own]]
        songs = [each for each in songs if each[1] != last] or songs
        fewest = min(self.skips[mood, song] + (own != mood) for own, song in songs)
        return random.choice(
            [song for own, song in songs if self.skips[mood, song] + (own != mood) == fewest]
        )


def follow(
    frames: Iterable[Frame], playlist: Playlist, player: Player, is_skipped: Callable[[], bool]
) -> None:
    expressions = ExpressionStream(FaceStream(Upscaler.load("face-x2-video"), only_noisy=True))
    if not (moods := playlist.songs.keys() & expressions.classifier.labels):
        sys.exit(f"Put music in folders named {', '.join(expressions.classifier.labels)}.")
    lately: deque[tuple[float, dict[str, float]]] = deque()
    mood = song = None
    for frame in frames:
        if faces := list(expressions(frame.pixels).values()):
            lately.append((frame.time_s, faces[0].probabilities))
        while lately and lately[0][0] < frame.time_s - SECONDS_HEARD:
            lately.popleft()
        means = {own: sum(seen[own] for _, seen in lately) / (len(lately) or 1) for own in moods}
        best = max(moods, key=lambda own: means[own] + LEAD * (own == mood))
        has_changed, mood = bool(lately) and best != mood, best if lately else mood
        skipped = is_skipped()
        if mood and song and skipped:
            playlist.skips[mood, song] += 1
        if mood and (has_changed or skipped or not player.is_playing()):
            player.play(song := playlist.choose(mood, song))
            print(f"{frame.time_s:.1f} s: you look {mood}. Playing {song.name}")


class Ffplay:
    process: subprocess.Popen[bytes] | None = None

    def play(self, song: Path) -> None:
        self.stop()
        quiet = "-nodisp", "-autoexit", "-loglevel", "error"
        self.process = subprocess.Popen(
            ["ffplay", *quiet, song.resolve()], stdin=subprocess.DEVNULL
        )

    def is_playing(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def stop(self) -> None:
        if self.process:
            self.process.terminate()


def in_real_time(video: Path) -> Iterator[Frame]:
    with VideoReader(video) as reader:
        began = time.monotonic()
        for frame in reader:
            time.sleep(max(0, began + frame.time_s - time.monotonic()))
            yield frame


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("An expression is not a feeling. Press Enter to skip a song.")
    lines: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=lambda: [lines.put(line) for line in sys.stdin], daemon=True).start()
    source, ffplay = in_real_time(Path(sys.argv[2])) if sys.argv[2:] else camera_frames(0), Ffplay()
    try:
        follow(
            source,
            Playlist(Path(sys.argv[1])),
            ffplay,
            lambda: not lines.empty() and bool(lines.get()),
        )
    finally:
        ffplay.stop()
