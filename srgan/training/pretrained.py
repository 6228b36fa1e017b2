"""The networks that a run starts from."""

import dataclasses
import logging

from torch import nn

from srgan.errors import SrganError, some_of
from srgan.nets import ARCHITECTURES, Network, Spec
from srgan.nets.budget import MAX_PARAMETERS, at_most
from srgan.nets.foreign.onnx_file import OnnxNet
from srgan.nets.foreign.python_file import python_net
from srgan.nets.foreign.spandrel_model import spandrel_net
from srgan.nets.spec import Tensors
from srgan.process.user_code import names_code
from srgan.training.adversarial import build_critic
from srgan.training.network_options import PRETRAINED
from srgan.training.options import Options
from srgan.weights.checkpoints import misfits, read_checkpoint, unwrap
from srgan.weights.generators import load_generator, read_tensors

_TOO_LARGE = f"has over the limit of {MAX_PARAMETERS // 10**6} million parameters. Make it smaller."

log = logging.getLogger(__name__)


def settled(options: Options) -> Options:
    """With `network_g` as the pretrained file has it, where that is another architecture.

    A run's state then says which network it is, and resumes without that file.
    """
    name, asked = options.path.pretrain_network_g, options.network_g.type
    if name is None or names_code(asked):
        return options
    spec = load_generator(name, options.path.param_key_g).spec
    if options.network_g.grows_from(spec):
        return options
    if asked != PRETRAINED:
        log.info(
            "%s holds a %s, which is trained in place of network_g's %s.", name, spec.type, asked
        )
    values = options.model_dump()
    values["network_g"] = {"type": name if names_code(name) else PRETRAINED}
    if type(spec) in ARCHITECTURES.values() and not names_code(name):
        values["network_g"] = dataclasses.asdict(spec) | {"upscale": options.scale}
    return Options.model_validate(values)


def starting_generator(options: Options, resumed: Tensors | None) -> Network:
    spec, name = options.network_g, None if resumed else options.path.pretrain_network_g
    net: Network | None
    if names_code(spec.type):
        net = python_net(spec.type)
        if name and not names_code(name):
            _load_exactly(net, name, read_tensors(name, options.path.param_key_g))
    elif spec.type == PRETRAINED:
        net = (
            spandrel_net(resumed)
            if resumed
            else load_generator(str(name), options.path.param_key_g)
        )
    else:
        with at_most(MAX_PARAMETERS, f"network_g {_TOO_LARGE}"):
            net = spec.build()
        net.start()
        if name:
            net.adopt(_matching(name, net.spec, options))
    assert net
    _check_trainable(net, name or spec.type, options)
    return net.train().requires_grad_(True)


def _check_trainable(net: Network, name: str, options: Options) -> None:
    if isinstance(net, OnnxNet) or next(net.parameters(), None) is None:
        raise SrganError(
            f"{name}: has no PyTorch weights to train. Give its checkpoint, with its FILE.py:NAME"
            " as network_g:type if it is your own, or learn from it by DistillationLoss."
        )
    if net.spec.upscale != options.scale:
        raise SrganError(
            f"{name}: enlarges by {net.spec.upscale}, but scale is {options.scale}. Match them."
        )
    if (frames := options.datasets.train.frames) > 1 and not net.spec.remembers:
        raise SrganError(f"{name}: has no memory for {frames} frames. Set datasets:train:frames=1.")
    if frames == 1 and net.spec.remembers:
        raise SrganError(f"{name}: would lose its memory on stills. Start from face_x2_video.")
    if (side := net.spec.aligned_side) and options.datasets.train.gt_size != side:
        raise SrganError(
            f"{name}: takes whole aligned faces. Set datasets:train:gt_size to {side}, and train"
            " on faces of that size from `srgan prepare`."
        )


def _load_exactly(net: Network, name: str, tensors: Tensors) -> None:
    if names := misfits(net, tensors):
        raise SrganError(
            f"{name}: not the network of network_g: it differs in {some_of(names, 3)}."
        )
    net.load_state_dict(tensors)


def _matching(name: str, spec: Spec, options: Options) -> Network:
    source = load_generator(name, options.path.param_key_g)
    theirs, ours = dataclasses.asdict(source.spec), dataclasses.asdict(spec)
    free = {"img_size"} if options.path.strict_load_g else {"img_size", "upscale", "depths"}
    if spec.grows_from(source.spec):
        free.add("type")
    if name.lower().endswith((".pth", ".pt")):  # Such a file does not state its range.
        free.add("img_range")
    if differences := [
        f"{key} is {value} there and {ours.get(key)} here"
        for key, value in theirs.items()
        if key not in free and value != ours.get(key)
    ]:
        raise SrganError(
            f"{name}: not the network of network_g: {'; '.join(differences)}. Match them, or set"
            f" network_g:type={PRETRAINED}; path:strict_load_g=false lets scale and depths differ."
        )
    return source


def starting_critic(options: Options, pretrained: bool) -> nn.Module:
    with at_most(MAX_PARAMETERS, f"network_d {_TOO_LARGE}"):
        net, paths = build_critic(options.network_d), options.path
    if paths.pretrain_network_d is None or not pretrained:
        return net
    tensors = unwrap(read_checkpoint(paths.pretrain_network_d.expanduser()), paths.param_key_d)
    unfit = misfits(net, tensors)
    fitting = {name: value for name, value in tensors.items() if name not in unfit}
    if not fitting or (unfit and paths.strict_load_d):
        raise SrganError(
            f"{paths.pretrain_network_d}: not the network of network_d: it differs in"
            f" {some_of(unfit, 3)}. Match them; path:strict_load_d=false takes what fits."
        )
    net.load_state_dict(net.state_dict() | fitting)
    return net
