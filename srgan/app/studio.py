"""What the page shows: an enhanced photo or video, and each face before and after."""

import io
import itertools
import shutil
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from PIL import Image

from srgan.errors import SrganError
from srgan.eyes.landmarks import LandmarkTracker
from srgan.eyes.visibility import SEEN, iris_confidences
from srgan.faces.crops import Region
from srgan.faces.detection import Face, FaceDetector
from srgan.fer.bridge import Bridge
from srgan.fer.crops import expression_crop
from srgan.media.images import Picture, encode_image, read_image, read_size
from srgan.media.inputs import kind_of
from srgan.media.tensors import to_tensor
from srgan.media.video import VideoReader
from srgan.process.files import partial_in
from srgan.studies.methods import short_names
from srgan.upscaling.photos import enhance_faces
from srgan.upscaling.stream import FaceStream
from srgan.upscaling.upscaler import Upscaler
from srgan.upscaling.videos import upscale_video
from srgan.weights.generators import bundled_names
from srgan.weights.sharpness import ends_of

MAX_OUTPUT_PIXELS, MAX_FRAMES, MAX_FRAME_OUTPUT_PIXELS = 100_000_000, 600, 3840 * 2160
WHOLE_UP_TO_PIXELS = 1_000_000  # In a larger photo the model takes the faces alone,
WHOLE_FRAME_UP_TO_PIXELS = 320 * 240  # and so it does in a larger video.
MOST_FACES = 100
_SHOWN_SIDE, _LIVE_SESSIONS = 1600, 8
_DESCRIPTIONS = {
    "face-x2": "twice the size, and true to the face",
    "face-x2-fast": "twice the size, and quickest: for video",
    "face-x2-video": "twice the size, and steadier, by using earlier frames",
    "face-x4": "four times the size, for small faces",
    "face-x8": "eight times the size, for thumbnails",
}


@dataclass
class Reply:
    """Values for the page's script, and the files that they name."""

    values: dict[str, Any] = field(default_factory=lambda: {"notes": [], "faces": []})
    files: dict[str, tuple[str, bytes]] = field(default_factory=dict)  # Media type and content.

    def add_picture(self, picture: Picture) -> str:
        name = f"picture{len(self.files)}"
        self.files[name] = "image/png", encode_image(Path("a.png"), picture)
        return name


@dataclass(frozen=True)
class _InMemory:
    data: bytes

    def __str__(self) -> str:
        return "The camera's frame"

    def open(self, _mode: str, /) -> io.BytesIO:
        return io.BytesIO(self.data)

    def read_bytes(self) -> bytes:
        return self.data


class Studio:
    """Its models are not thread-safe: call it from one thread at a time."""

    def __init__(self, scratch: Path, files: Sequence[str] = ()) -> None:
        self.scratch = scratch
        bundled = list(_DESCRIPTIONS)  # The page reaches the adversarial ones by its slider.
        names = [*short_names(files, bundled_names()), *bundled]
        models = zip(names, (*files, *bundled), strict=True)
        self.upscalers = {name: Upscaler.load(model) for name, model in models}
        self._streams: OrderedDict[tuple[str, str], FaceStream] = OrderedDict()

    @property
    def descriptions(self) -> dict[str, str]:
        return {
            name: _DESCRIPTIONS.get(name, f"your {each.net.spec.type}, at x{each.scale}")
            for name, each in self.upscalers.items()
        }

    @property
    def sharpness(self) -> dict[str, int]:
        """Where each model that has a faithful and a sharp end stands by itself."""
        ends = {name: ends_of(each.name) for name, each in self.upscalers.items()}
        return {name: int(own[0] != self.upscalers[name].name) for name, own in ends.items() if own}

    @cached_property
    def _detector(self) -> FaceDetector:
        return FaceDetector()

    @cached_property
    def _tracker(self) -> LandmarkTracker:
        return LandmarkTracker()

    @cached_property
    def _classifier(self) -> Bridge:
        return Bridge(None)

    def enhance(self, data: bytes, name: str, model: str, sharpness: str = "") -> Reply:
        """An upload is on disk only while it is worked on."""
        upscaler = self._upscaler(model, sharpness)
        given, folder = PureWindowsPath(name), partial_in(self.scratch)
        path = folder / f"upload{given.suffix if given.suffix[1:].isalnum() else ''}"[:20]
        folder.mkdir(mode=0o700)
        try:
            path.write_bytes(data)
            if not (kind := kind_of(path)):
                raise SrganError(f"{path}: not an image or a video. Choose another file.")
            reply = self._photo(path, upscaler) if kind == "image" else self._video(path, upscaler)
        except SrganError as error:
            raise SrganError(str(error).replace(str(path), given.name)) from error
        finally:
            shutil.rmtree(folder)
        reply.values["download"] = f"{given.stem}_enhanced.{'png' if kind == 'image' else 'mp4'}"
        return reply

    def watch(self, data: bytes, session: str, model: str) -> Reply:
        """The faces in a camera's next frame. Each session follows faces of its own."""
        key, reply = (session, model), Reply()
        stream = self._streams.pop(key, None) or FaceStream(self._upscaler(model), self._detector)
        self._streams[key] = stream
        if len(self._streams) > _LIVE_SESSIONS:
            self._streams.popitem(last=False)
        _check_size(*read_size(_InMemory(data)), stream.scale, MAX_OUTPUT_PIXELS)
        frame = np.asarray(read_image(_InMemory(data)).to_srgb())
        for found in stream(frame)[:MOST_FACES]:
            shrink = 1 / stream.scale
            in_raw = found.face.transformed(shrink, np.full(2, (shrink - 1) / 2))
            pair = Picture(found.region.of(frame).copy()), Picture(found.pixels)
            self._add_face(reply, found.track, in_raw, *pair)
        if not reply.values["faces"]:
            reply.values["notes"].append("No face is found.")
        return reply

    def _upscaler(self, model: str, sharpness: str = "") -> Upscaler:
        if model not in self.upscalers:
            raise SrganError(f"No model {model}. Reload the page.")
        if not sharpness:
            return self.upscalers[model]
        try:
            level = float(sharpness)
        except ValueError:
            raise SrganError(f"No sharpness {sharpness}. Reload the page.") from None
        if level == self.sharpness.get(model):
            return self.upscalers[model]
        return Upscaler.load(self.upscalers[model].name, sharpness=level)

    def _photo(self, path: Path, upscaler: Upscaler) -> Reply:
        (width, height), scale, reply = read_size(path), upscaler.scale, Reply()
        _check_size(width, height, scale, MAX_OUTPUT_PIXELS)
        photo, faces = read_image(path), None
        notes = reply.values["notes"]
        notes.append(f"From {width} x {height} to {width * scale} x {height * scale}.")
        if width * height <= WHOLE_UP_TO_PIXELS:
            result = upscaler(photo)
        else:
            result, enhanced = enhance_faces(upscaler, self._detector, photo)
            faces = [each.face for each in enhanced]
            notes.append("In a photo this large, the model takes the faces alone.")
        reply.files["result"] = "image/png", encode_image(Path("a.png"), result)
        self._compare(reply, photo, result, faces)
        return reply

    def _video(self, path: Path, upscaler: Upscaler) -> Reply:
        with VideoReader(path) as reader:
            height, width = next(iter(reader)).pixels.shape[:2]
        _check_size(width, height, upscaler.scale, MAX_FRAME_OUTPUT_PIXELS)
        with VideoReader(path) as reader:
            packets = (each for each in reader.container.demux(reader.stream) if each.size)
            if (count := sum(1 for _ in itertools.islice(packets, MAX_FRAMES + 1))) > MAX_FRAMES:
                raise SrganError(
                    f"{path}: over this page's limit of {MAX_FRAMES} frames. Use `srgan upscale`."
                )
        output, reply = path.with_name("result.mp4"), Reply()
        faces = width * height > WHOLE_FRAME_UP_TO_PIXELS
        done = upscale_video(upscaler, path, output, faces)
        reply.files["result"] = "video/mp4", output.read_bytes()
        middle = min(count, done.frames_read) // 2
        notes = reply.values["notes"]
        notes.append(f"{done.frames_read} frames. The pictures are of frame {middle}.")
        if faces:
            notes.append("In a video this large, the model takes the faces alone.")
        try:
            done.check_whole()
        except SrganError:
            notes.append("The video is truncated or damaged: this is all that can be decoded.")
        before, after = (_frame(each, middle) for each in (path, output))
        size = before.shape[1] * upscaler.scale, before.shape[0] * upscaler.scale
        self._compare(
            reply, Picture(before), Picture(np.array(Image.fromarray(after).resize(size)))
        )
        return reply

    def _compare(
        self, reply: Reply, photo: Picture, result: Picture, faces: list[Face] | None = None
    ) -> None:
        """The close-ups are cut from the result itself, so they are what downloads."""
        reply.values["before"], reply.values["after"] = (
            reply.add_picture(_shown(each)) for each in (photo, result)
        )
        (height, width), notes = photo.pixels.shape[:2], reply.values["notes"]
        scale = len(result.pixels) // height
        try:
            if faces is None:  # Noise can hide a face that the result shows.
                faces = self._detector(photo.to_srgb()) or self._detector(
                    result.to_srgb().reduce(scale)
                )
            for number, face in enumerate(faces[:MOST_FACES], 1):
                region = Region.around(face.box, width, height)
                before = photo.with_pixels(region.of(photo.pixels).copy(), 1)
                after = result.with_pixels(region.of(result.pixels, scale).copy(), 1)
                self._add_face(
                    reply, number, face.transformed(1, -np.array(region[:2])), before, after
                )
        except SrganError as error:  # Without the detector's weights, the result still shows.
            notes.append(str(error))
            return
        notes.append({0: "No face is found.", 1: "1 face."}.get(len(faces), f"{len(faces)} faces."))
        if len(faces) > MOST_FACES:
            notes.append(f"All are enhanced, and the largest {MOST_FACES} are shown up close.")

    def _add_face(
        self, reply: Reply, number: int, face: Face, before: Picture, after: Picture
    ) -> None:
        """`face` is in the pixels of `before`."""
        scale = len(after.pixels) / len(before.pixels)
        enlarged = face.transformed(scale, np.full(2, (scale - 1) / 2))
        sides = {
            "before": self._read(reply, before, face),
            "after": self._read(reply, after, enlarged),
        }
        reply.values["faces"].append({"number": number} | sides)

    def _read(self, reply: Reply, crop: Picture, face: Face) -> dict[str, Any]:
        pixels = np.asarray(crop.to_srgb())
        tight = to_tensor(expression_crop(pixels, face).pixels)
        best, index = self._classifier.probabilities(tight)[0].max(0)
        eyes = self._tracker(pixels, face)
        is_marked = eyes and (eyes.blink or iris_confidences(pixels, eyes, 0).min() >= SEEN)
        return {
            "picture": reply.add_picture(crop),
            "size": pixels.shape[1::-1],
            "expression": f"{self._classifier.labels[int(index)]} {best:.0%}",
            "irises": (eyes.irises + 0.5).tolist() if eyes and is_marked else [],
            "blink": bool(eyes and eyes.blink),
        }


def _check_size(width: int, height: int, scale: int, limit: int) -> None:
    if width * height * scale**2 > limit:
        raise SrganError(
            f"The result would pass this page's limit of {limit // 10**6} megapixels."
            " Use `srgan upscale`, or a smaller scale."
        )


def _frame(video: Path, number: int) -> np.ndarray:
    with VideoReader(video) as reader:
        return np.asarray(Picture(next(itertools.islice(reader, number, None)).pixels).to_srgb())


def _shown(picture: Picture) -> Picture:
    """For the slider, which is never larger than a screen."""
    if max(picture.pixels.shape) <= _SHOWN_SIDE:
        return picture
    image = picture.to_pil()
    image.thumbnail((_SHOWN_SIDE, _SHOWN_SIDE))
    return picture.with_pixels(np.atleast_3d(np.array(image)))
