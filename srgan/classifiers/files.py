"""Classifier files: our self-describing safetensors, ONNX models, and users' Python functions."""

import dataclasses
import json
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import torch
from torch import Tensor, nn

from srgan.classifiers.classifier import Classifier
from srgan.classifiers.networks import (
    FORMAT_1_NORMALISATION,
    ClassifierSpec,
    Normalisation,
    build_network,
)
from srgan.errors import SrganError, first_line
from srgan.nets.budget import fitting_file
from srgan.process.openvino import CompiledModel
from srgan.process.user_code import load_object, names_code
from srgan.studies.methods import short_names
from srgan.weights.checkpoints import check_version, encode_weights, read_checkpoint, read_notes

# 2 adds the normalisation, a temperature, digests of the training faces, members and 8-bit weights.
FORMAT_VERSION = 2
_STEP = ".step"  # After the name of an 8-bit matrix: what one level is worth in each of its rows.
_SEEN = "srgan.seen_faces"
DEFAULT_CLASSIFIER = "fer-small"
_BUNDLED = Path(__file__).parent / f"{DEFAULT_CLASSIFIER}.safetensors"


def own_classifier(
    net: nn.Module, spec: ClassifierSpec, labels: Sequence[str], normalisation: Normalisation
) -> Classifier:
    return Classifier(
        net.to(memory_format=torch.channels_last),
        labels,
        spec.size,
        spec.channels,
        normalisation[0],
        normalisation[1],
        grey=not spec.colour,
        preprocessing=spec.preprocessing,
        mirror=spec.mirror,
    )


def encode_classifier(
    net: nn.Module,
    spec: ClassifierSpec,
    labels: Sequence[str],
    normalisation: Normalisation,
    seen: Collection[int],
    notes: Mapping[str, str],
    bits: int = 16,
) -> bytes:
    """`seen` lets a comparison leave out the faces that it learnt from."""
    metadata = {
        **notes,
        "format_version": str(FORMAT_VERSION),
        "classifier": json.dumps(dataclasses.asdict(spec)),
        "labels": json.dumps(list(labels)),
        "normalisation": json.dumps(normalisation),
    }
    tensors = _packed(net.state_dict(), bits)
    return encode_weights(tensors | {_SEEN: torch.tensor(sorted(seen))}, metadata)


def _packed(weights: Mapping[str, Tensor], bits: int) -> dict[str, Tensor]:
    """Matrices are nearly all of the size, and need little precision."""
    tensors = {}
    for name, value in weights.items():
        if value.ndim < 2 or not value.is_floating_point():
            tensors[name] = value
        elif bits == 16:
            tensors[name] = value.half()
        else:
            largest = value.abs().amax(tuple(range(1, value.ndim)), keepdim=True)
            step = largest.clamp(min=1e-12) / 127
            tensors[name], tensors[name + _STEP] = (value / step).round().to(torch.int8), step
    return tensors


def _unpacked(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: value * tensors[name + _STEP] if value.dtype == torch.int8 else value
        for name, value in tensors.items()
        if not name.endswith(_STEP)
    }


def load_classifier(name: str | Path = DEFAULT_CLASSIFIER, **settings: Any) -> Classifier:
    """The bundled one, a file or run folder of ours, an ONNX file, or `FILE.py:NAME`.

    The last two take the settings of `Classifier`.
    """
    classifier = _load(name, settings)
    classifier.name = short_names([str(name)])[0]
    return classifier


def _load(name: str | Path, settings: dict[str, Any]) -> Classifier:
    if names_code(name):
        return Classifier(load_object(name), **settings).eval()
    path = _BUNDLED if str(name) == DEFAULT_CLASSIFIER else Path(name).expanduser()
    if path.is_dir():
        path = path / "models" / "classifier_best_accuracy.safetensors"
    if not path.is_file():
        raise SrganError(f"{path}: no such classifier. Give a file, or {DEFAULT_CLASSIFIER}.")
    if path.suffix.lower() == ".onnx":
        return Classifier(OnnxModel(path), **settings)
    if settings:
        raise SrganError(f"{name}: states its own {', '.join(settings)}. Leave that out.")
    tensors, notes = read_checkpoint(path), read_notes(path)
    if "classifier" not in notes:
        raise SrganError(
            f"{path}: not a classifier that `srgan fer train` wrote."
            " Give any other as an ONNX file, or as FILE.py:NAME."
        )
    try:
        check_version(path, int(notes["format_version"]), FORMAT_VERSION)
        spec, labels = (
            ClassifierSpec(**json.loads(notes["classifier"])),
            json.loads(notes["labels"]),
        )
        with fitting_file(path):
            net = build_network(spec, len(labels))
        seen = tensors.pop(_SEEN, None)
        net.load_state_dict(_unpacked(tensors))
        stated = json.loads(notes.get("normalisation", "null")) or FORMAT_1_NORMALISATION
        classifier = own_classifier(net, spec, labels, stated).eval().requires_grad_(False)
        classifier.can_be_traced = True
        classifier.temperature = float(notes.get("temperature", 1))
        if not 0 < classifier.temperature < 100:
            raise ValueError("its temperature is out of range")
        classifier.seen = None if seen is None else set(seen.tolist())
        data = json.loads(notes.get("recipe", "{}")).get("datasets", {}).get("train", {})
        classifier.set_name = PureWindowsPath(data.get("dataroot", "")).name
    except (KeyError, ValueError, TypeError, RuntimeError) as error:
        raise SrganError(
            f"{path}: an incomplete or altered classifier ({first_line(error)}). Use a whole one."
        ) from error
    return classifier


class OnnxModel:
    """An ONNX classifier, run on the CPU. Its channels may come first or last."""

    def __init__(self, path: Path) -> None:
        try:
            self.run = CompiledModel.of(path)
            axes = self.run.compiled.input().get_partial_shape()
            self.batch, *shape = (axis.get_length() if axis.is_static else None for axis in axes)
            self.channels_last = shape[0] not in (1, 3) and shape[2] in (1, 3)
            channels, height, width = [shape[2], *shape[:2]] if self.channels_last else shape
        except (RuntimeError, ValueError, IndexError) as error:
            raise SrganError(
                f"{path}: not an ONNX model with one batch of images as its input. Export it again."
            ) from error
        size = (height, width) if height and width else None
        self.stated_input = {"channels": channels or 3, "size": size}

    def __call__(self, images: Tensor) -> Tensor:
        images = images.permute(0, 2, 3, 1) if self.channels_last else images
        return self.run.in_batches(images, self.batch).flatten(1)
