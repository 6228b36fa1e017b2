"""The networks that a run starts from."""

import dataclasses

from torch import nn

from srgan.errors import SrganError, some_of
from srgan.nets import Generator, build_generator
from srgan.nets.initial import resample_subpixels, start_as_interpolator
from srgan.training.adversarial import build_critic
from srgan.training.options import Options
from srgan.weights.generators import load_generator, read_checkpoint
from srgan.weights.published import unwrap


def starting_generator(options: Options, pretrained: bool) -> Generator:
    """A resumed run passes `pretrained=False`: it has no need of the file, which may be gone."""
    net = build_generator(options.network_g)
    start_as_interpolator(net)
    if (name := options.path.pretrain_network_g) is None or not pretrained:
        return net
    source = load_generator(name, options.path.param_key_g)
    theirs, ours = dataclasses.asdict(source.spec), dataclasses.asdict(net.spec)
    free = {"img_size"} if options.path.strict_load_g else {"img_size", "upscale", "depths"}
    if name.lower().endswith((".pth", ".pt")):  # Such a file does not state its range.
        free.add("img_range")
    if differences := [
        f"{key} is {value} there and {ours.get(key)} here"
        for key, value in theirs.items()
        if key not in free and value != ours.get(key)
    ]:
        raise SrganError(
            f"{name}: not the network of network_g: {'; '.join(differences)}. Match them;"
            " path:strict_load_g=false lets the scale and the depths differ."
        )
    state = net.state_dict()
    for key in state.keys() - source.state_dict().keys():
        if key.endswith(("attn.proj.weight", "mlp.fc2.weight")):
            state[key].zero_()  # An added block starts by passing its input on.
    for key, value in source.state_dict().items():
        if key in state and value.shape == state[key].shape:
            state[key] = value
        elif key in state and len(value) == 3 * source.spec.upscale**2:
            state[key] = resample_subpixels(value, source.spec.upscale, options.scale)
    net.load_state_dict(state)
    return net


def starting_critic(options: Options, pretrained: bool) -> nn.Module:
    net, paths = build_critic(options.network_d), options.path
    if paths.pretrain_network_d is None or not pretrained:
        return net
    tensors = unwrap(read_checkpoint(paths.pretrain_network_d.expanduser()), paths.param_key_d)
    state = net.state_dict()
    fitting = {
        key: tensors[key]
        for key in state
        if key in tensors and tensors[key].shape == state[key].shape
    }
    misfits = sorted((state.keys() | tensors.keys()) - fitting.keys())
    if not fitting or (misfits and paths.strict_load_d):
        raise SrganError(
            f"{paths.pretrain_network_d}: not the network of network_d: it differs in"
            f" {some_of(misfits, 3)}. Match them; path:strict_load_d=false takes what fits."
        )
    net.load_state_dict(state | fitting)
    return net
