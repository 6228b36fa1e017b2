"""Draws the prompts with a diffusers pipeline, and continues where it stopped."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from srgan.errors import SrganError, first_line, missing_extra
from srgan.fer.synth.prompts import Prompt, prompt_grid
from srgan.media.images import from_pil, write_image
from srgan.media.tables import write_table
from srgan.outputs import Outputs
from srgan.process.devices import pick_device
from srgan.process.progress import progress_bar
from srgan.weights.downloads import without_hub_telemetry

FORMAT_VERSION = 1
JUGGERNAUT = "RunDiffusion/Juggernaut-XL-v9"


@dataclass(frozen=True)
class Settings:
    """All that decides an image, beside its place in the grid."""

    pipeline: str = JUGGERNAUT
    variant: str | None = None  # Of the weights files. Juggernaut's are published as fp16.
    steps: int = 30
    size: int | None = None
    seed: int = 0


def write_prompts(
    folder: Path, per_class: int, settings: Settings, outputs: Outputs
) -> list[Prompt]:
    """`prompts.csv`. Its rows keep describing whatever is in `generated`."""
    record, stated = folder / "settings.json", asdict(settings) | {"format_version": FORMAT_VERSION}
    if drawn := [
        int(each.stem) for each in folder.glob("generated/*/*.png") if each.stem.isdecimal()
    ]:
        if not record.exists() or record.read_text(errors="replace") != json.dumps(stated):
            raise SrganError(
                f"{folder}: its images were drawn with other settings (see {record.name})."
                " Use the same, or another folder."
            )
        per_class = max(per_class, max(drawn) + 1)
    prompts, table = prompt_grid(per_class, settings.seed), folder / "prompts.csv"
    rows = [
        {"file": each.file, "label": each.label, "prompt": each.text, "seed": each.seed}
        | each.factors
        for each in prompts
    ]
    outputs.claim(record, table)
    outputs.write(record, json.dumps(stated).encode())
    write_table(table, rows, outputs.writing)
    return prompts


def generate(folder: Path, prompts: Sequence[Prompt], settings: Settings, device: str) -> int:
    """Draw the images that `folder` lacks, and count them."""
    if not (missing := [each for each in prompts if not (folder / each.file).exists()]):
        return 0
    pipeline = _load(settings, pick_device(device))
    with progress_bar("Generating", len(missing)) as show:
        for prompt in missing:
            try:
                image = pipeline(
                    prompt.text,
                    num_inference_steps=settings.steps,
                    height=settings.size,
                    width=settings.size,
                    generator=torch.Generator().manual_seed(prompt.seed),  # Alike on every device.
                ).images[0]
            except (RuntimeError, ValueError) as error:
                raise SrganError(
                    f"{settings.pipeline} fails ({first_line(error)}). Check --size and --steps."
                ) from error
            write_image(folder / prompt.file, from_pil(image))
            show(advance=1)
    return len(missing)


def _load(settings: Settings, device: torch.device) -> Any:
    with missing_extra("Generating faces", "synth"):
        from diffusers import AutoPipelineForText2Image
    try:
        with without_hub_telemetry():
            pipeline = AutoPipelineForText2Image.from_pretrained(
                settings.pipeline,
                variant=settings.variant or ("fp16" if settings.pipeline == JUGGERNAUT else None),
                dtype=torch.float32 if device.type == "cpu" else torch.float16,
            )
    except Exception as error:  # The hub's client has its own types.
        raise SrganError(
            f"{settings.pipeline}: cannot be loaded ({first_line(error)}). Give --pipeline a hub"
            " name or a folder, or make the images elsewhere from prompts.csv and give --images."
        ) from error
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(device)
