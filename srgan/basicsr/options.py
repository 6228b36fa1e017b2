"""Turns the keys of a BasicSR options file into ours, with the meaning that they have there."""

import logging
import re
from typing import Any

from srgan.process import ranks
from srgan.runs.options_file import merge

MODEL_TYPES = ("SwinIRModel", "SRModel", "SRGANModel")
Values = dict[str, Any]

# Keys that we lack, and the values at which they say what we do anyway.
_IMPLIED: dict[str, tuple[Any, ...]] = {
    r"datasets:\w+:type": ("PairedImageDataset",),
    r"datasets:\w+:(mean|std)": (None,),
    r"logger:wandb:(project|resume_id)": (None,),
    r"logger:wandb": (None, {}),
    r"network_g:patch_size": (1,),
    r"network_g:(qkv_bias|patch_norm)": (True,),
    r"network_g:(qk_scale|drop_rate|attn_drop_rate|drop_path_rate|ape|use_checkpoint)": (None, 0),
    r"network_d:num_in_ch": (3,),
    r"train:optim_\w:amsgrad": (False,),
    r"train:gan_opt:type": ("GANLoss",),
    r"val:metrics:[^:]+:better": ("higher",),
    r"val:suffix": (None,),
}
# Keys that tune BasicSR's machinery, and cannot change a result.
_NEEDLESS = (
    r"datasets:\w+:(dataset_enlarge_ratio|prefetch_mode|num_prefetch_queue|pin_memory|use_shuffle)"
    r"|datasets:val\w*:(batch_size_per_gpu|num_worker_per_gpu)"
    r"|find_unused_parameters|dist_params:port|val:pbar"
)
# What BasicSR does where a file is silent.
_DEFAULTS: Values = {
    "datasets": {"train": {"use_hflip": False, "detail_prob": 0, "eye_prob": 0}, "val": None},
    "network_g": {"embed_dim": 96, "window_size": 7, "mlp_ratio": 4},
    "network_d": {"num_feat": 64},
    "path": {"param_key_g": "params"},
    "train": {"ema_decay": 0, "warmup_iter": -1, "clip_gradient": None},
    "val": {"lpips": False, "save_img": False},
}
_GAN_DEFAULTS = {"start": 0, "ramp": 0, "loss_weight": 1, "penalty_weight": 0}

log = logging.getLogger(__name__)


def from_basicsr(values: Values) -> Values:
    """Its keys are read in any file, and its defaults apply in one with `model_type`.

    A key that cannot be honoured is a ValueError here, or is left for the schema to refuse.
    """
    needless: list[str] = []
    values = _pruned(values, "", needless)
    if needless:
        log.info("Not needed here, and without effect on the result: %s.", ", ".join(needless))
    if "model_type" in values:
        values = _with_defaults(values.pop("model_type"), values)
    gpus = values.pop("num_gpu", "auto")
    if gpus != "auto" and not (isinstance(gpus, int) and gpus >= 0):
        raise ValueError(f"num_gpu is {gpus!r}. Give a count, or auto")
    if gpus == 0:
        values = {"device": "cpu"} | values
    elif gpus not in ("auto", 1) and ranks.launched_as()[1] == 1:
        log.info("num_gpu is %d without torchrun: one device takes their batches in turn.", gpus)
        values = merge({"train": {"accumulate": gpus}}, values)
    datasets = _section(values, "datasets")
    if more := [key for key in datasets if str(key).startswith("val_")]:
        datasets["more_val"] = {key: own for key in more if (own := datasets.pop(key)) is not None}
    return values


def network_settings(given: Values) -> Values:
    """The fields of a `SwinIRSpec`, from the arguments of BasicSR's class."""
    settings = _DEFAULTS["network_g"] | _pruned(given, "network_g:", [])
    return {key: tuple(each) if isinstance(each, list) else each for key, each in settings.items()}


def _pruned(values: Values, prefix: str, needless: list[str]) -> Values:
    kept = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            value = _pruned(value, f"{name}:", needless)
        implied = next((each for keys, each in _IMPLIED.items() if re.fullmatch(keys, name)), None)
        if implied and value not in implied:
            raise ValueError(
                f"{name} is {value!r}, which srgan cannot honour."
                f" Set it to {'null' if implied[0] is None else implied[0]}, or remove it"
            )
        if re.fullmatch(_NEEDLESS, name):
            needless.append(name)
        elif not implied:
            kept[key] = value
    return kept


def _with_defaults(model_type: object, values: Values) -> Values:
    if model_type not in MODEL_TYPES:
        raise ValueError(
            f"model_type is {model_type!r}, which srgan cannot honour. Use {', '.join(MODEL_TYPES)}"
        )
    values = merge(_DEFAULTS, {key: value for key, value in values.items() if value is not None})
    train, datasets, val = (_section(values, key) for key in ("train", "datasets", "val"))
    if bool(train.get("gan_opt")) != (model_type == "SRGANModel"):
        raise ValueError("train:gan_opt and model_type: SRGANModel each need the other")
    for key in [key for key in datasets if key != "train"]:
        dataset = _section(datasets, key)
        # `--debug` alone does not make a validation set.
        datasets[key] = {"max_images": None} | dataset if dataset.keys() - {"max_images"} else None
    for key in ("optim_g", "optim_d"):
        if optimiser := _section(train, key):
            optimiser.setdefault("lr", 1e-3)
            if str(optimiser.get("type")).startswith("Adam"):
                optimiser.setdefault("betas", (0.9, 0.999))
            if optimiser.get("type") == "AdamW":
                optimiser.setdefault("weight_decay", 0.01)
    train["pixel_opt"] = train.get("pixel_opt") or {"type": "L1Loss", "loss_weight": 0}
    if perceptual := _section(train, "perceptual_opt"):
        perceptual.setdefault("vgg_type", "vgg19")
    if perceptual or train.get("gan_opt"):
        train["gan_opt"] = _GAN_DEFAULTS | (_section(train, "gan_opt") or {"loss_weight": 0})
    val["metrics"] = val.get("metrics") or {}
    val["save_img"] = "all" if val.get("save_img") is True else val.get("save_img")
    return values


def _section(values: Values, key: str) -> Values:
    """Anything but a mapping is left where it is, for the schema to refuse."""
    return values[key] if isinstance(values.get(key), dict) else {}
