"""What `srgan upscale` does to each input, and which files come of it."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from srgan.faces.detection import FaceDetector
from srgan.media.images import Picture
from srgan.media.inputs import Input
from srgan.media.video import check_video_name
from srgan.outputs import Outputs
from srgan.upscaling.crop_files import PhotoCrops, video_crop_files
from srgan.upscaling.photos import EnhancedFace, enhance_faces
from srgan.upscaling.upscaler import Upscaler
from srgan.upscaling.videos import upscale_video
from srgan.weights.generators import fingerprint

log = logging.getLogger(__name__)
Faces = list[EnhancedFace] | None  # None where none were looked for.


class Treatment:
    def __init__(self, upscaler: Upscaler, faces: bool = False, crops: Path | None = None) -> None:
        """With `faces` the model takes those alone. `crops`, a folder for them, implies it."""
        self.upscaler, self.faces, self.crops = upscaler, faces or bool(crops), crops
        self._photo_crops = PhotoCrops(crops) if crops else None
        # Outputs that were made under other settings are not taken as done.
        self.settings = f"{fingerprint(upscaler.net)} {upscaler.engine.bf16} "
        if self.faces:
            self.settings += self._faces_setting
        if upscaler.scale != upscaler.net.spec.upscale:
            self.settings += f" scale {upscaler.scale}"

    @cached_property
    def _detector(self) -> FaceDetector:
        return FaceDetector(str(self.upscaler.device))

    def is_done(self, source: Input, target: Path, outputs: Outputs) -> bool:
        if not outputs.is_done(target, self.settings):
            return False
        if self._photo_crops and source.kind == "image":
            return self._photo_crops.are_done(source.name, outputs, self.settings)
        return not self.crops

    def claim(self, source: Input, target: Path, outputs: Outputs) -> None:
        outputs.claim(target)
        if source.kind == "video":
            check_video_name(target)
            if self.crops:
                outputs.claim(*video_crop_files(self.crops / source.name))
        elif self._photo_crops:
            crops = self._photo_crops.earlier_files(source.name)
            # Release 0.1.0 listed no crops, but wrote them just before the photo that it did list.
            with_crops = [
                each for each in outputs.earlier_settings if each.endswith(self._faces_setting)
            ]
            if target.exists() and outputs.is_from_version_1(target, with_crops):
                for path in crops:
                    if path.exists() and path.stat().st_mtime_ns <= target.stat().st_mtime_ns:
                        outputs.adopt(path)
            outputs.claim(*crops)

    @property
    def _faces_setting(self) -> str:
        return f"faces {self.crops and self.crops.resolve()}"

    def pictures(self, pictures: Sequence[Picture]) -> Sequence[tuple[Picture, Faces]]:
        if self.faces:
            return [enhance_faces(self.upscaler, self._detector, each) for each in pictures]
        return [(each, None) for each in self.upscaler.pictures(pictures)]

    def write_faces(self, source: Input, faces: Faces, outputs: Outputs) -> None:
        if faces == []:
            log.info("%s: no face found. It is enlarged by interpolation alone.", source.name)
        if self._photo_crops:
            self._photo_crops.write(source.name, faces or [], outputs, self.settings)

    def video(self, source: Input, target: Path, outputs: Outputs) -> None:
        """A damaged one is written as far as it goes, and then raises."""
        crops = (self.crops / source.name, outputs) if self.crops else None
        reader = upscale_video(
            self.upscaler, source.path, target, self.faces, outputs.writing, crops
        )
        reader.check_whole()
        outputs.adopt(target, self.settings)  # Only now is it done, so a rerun names damage again.
