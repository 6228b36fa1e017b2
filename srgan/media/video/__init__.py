"""Video in and out through PyAV, a frame at a time, with its timing, colour and sound."""

from srgan.media.video.reading import Frame, VideoReader, camera_frames
from srgan.media.video.writing import VIDEO_SUFFIXES, check_video_name, video_name, video_writer

__all__ = [
    "VIDEO_SUFFIXES",
    "Frame",
    "VideoReader",
    "camera_frames",
    "check_video_name",
    "video_name",
    "video_writer",
]
