"""The schema of a generator's options file. Key names are BasicSR's wherever it has one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from srgan.degradation.conditions import Condition
from srgan.degradation.options import Degradation
from srgan.data.pairs import Folders, ImageSet
from srgan.data.patches import PatchOptions
from srgan.metrics.vgg import VggType, vgg_layers
from srgan.nets.specs import GeneratorSpec, SwinIRSpec
from srgan.runs.options import Beta, Checks, Optimiser, OptimiserName, Plan, RunOptions, RunPaths
from srgan.runs.options_file import read_options
from srgan.schema import Section, Share, TypedSection
from srgan.training.basicsr_options import from_basicsr


class ValidationSet(ImageSet):
    dataroot_gt: Folders = Path("datasets/faces/val")
    """Folder of sharp faces of other people than those trained on."""
    condition: Condition = "noisy"
    """The fixed degradation that makes the inputs when there is no `dataroot_lq`."""
    max_images: PositiveInt | None = 100
    """At most this many are used, evenly spread through the folder."""


class Datasets(Section):
    train: PatchOptions = PatchOptions()
    val: ValidationSet | None = ValidationSet()
    more_val: dict[str, ValidationSet] = {}
    """Further sets like `val`, by a key that goes before their scores. `val_2` is short for one."""

    @property
    def validation(self) -> dict[str, ValidationSet]:
        return ({"val": self.val} if self.val else {}) | self.more_val


class Critic(TypedSection):
    only_for: ClassVar = {
        "num_layers": ("PatchCritic",),
        "skip_connection": ("UNetDiscriminatorSN",),
        "input_size": ("VGGStyleDiscriminator",),
    }

    type: Literal["PatchCritic", "UNetDiscriminatorSN", "VGGStyleDiscriminator"] = "PatchCritic"
    """Strided convolutions on fine detail. Or `UNetDiscriminatorSN` or `VGGStyleDiscriminator`."""
    num_feat: PositiveInt = 32
    """Channels of the first layer."""
    num_layers: PositiveInt = 3
    """`PatchCritic`: each halves the resolution."""
    skip_connection: bool = True
    """Of the U-Net."""
    input_size: Literal[128, 256] = 128
    """`VGGStyleDiscriminator`: the `gt_size` that it takes."""


class Paths(RunPaths):
    pretrain_network_g: str | None = None
    """A bundled model or a weights file to start from."""
    strict_load_g: bool = True
    """If false, the file's scale and `depths` may differ: its upsampler is adapted, and added blocks
    start as the identity."""
    param_key_g: str | None = None
    """Which weights of a `.pth` file that has two sets. By default `params_ema`."""
    pretrain_network_d: Path | None = None
    """A critic's weights to start from."""
    strict_load_d: bool = True
    """If false, the tensors that do not fit are left out."""
    param_key_d: str | None = None
    """As for the generator."""


class CriticOptimiser(Optimiser):
    type: OptimiserName = "Adam"
    """As for the generator."""
    lr: PositiveFloat = 5e-4
    """Constant under `LinearDecay`. It follows the other schedulers."""
    betas: tuple[Beta, Beta] = (0.5, 0.9)
    """Decay of the two moments."""


class PixelLossOptions(TypedSection):
    only_for: ClassVar = {
        "luma_share": ("PSNRLoss",),
        "reduction": ("L1Loss", "MSELoss", "CharbonnierLoss"),
        "eps": ("CharbonnierLoss",),
    }

    type: Literal["PSNRLoss", "L1Loss", "MSELoss", "CharbonnierLoss"] = "PSNRLoss"
    """Minus each patch's PSNR, so that clean patches count as much as noisy ones.
    Or `L1Loss`, `MSELoss` or `CharbonnierLoss`."""
    loss_weight: NonNegativeFloat = 1
    """Its weight."""
    luma_share: Share = 0.7
    """`PSNRLoss`: share of the error that is measured on luma; the rest is on RGB."""
    reduction: Literal["mean", "sum"] = "mean"
    """Of the others: or `sum`."""
    eps: PositiveFloat = 1e-12
    """Of `CharbonnierLoss`."""


class PerceptualLossOptions(TypedSection):
    only_for: ClassVar = dict.fromkeys(
        (
            *("style_weight", "layer_weights", "criterion"),
            *("vgg_type", "vgg_weights", "use_input_norm", "range_norm"),
        ),
        ("PerceptualLoss",),
    )

    type: Literal["PerceptualLoss", "LPIPSLoss"] = "PerceptualLoss"
    """The distance between VGG features, or `LPIPSLoss`. Used in the adversarial phase."""
    perceptual_weight: NonNegativeFloat = 1
    """Its weight."""
    style_weight: NonNegativeFloat = 0
    """Weight of the distance between the features' Gram matrices."""
    layer_weights: Annotated[dict[str, NonNegativeFloat], Field(min_length=1)] = {
        "relu1_2": 1,
        "relu2_2": 1,
    }
    """The layers, from `conv1_1` and `relu1_1` on."""
    criterion: Literal["l1", "l2", "fro"] = "l1"
    """Or `l2`, or `fro` for the Frobenius norm."""
    vgg_type: VggType = "vgg16"
    """Or `vgg19`."""
    vgg_weights: Path | None = None
    """A file with torchvision's layer names, in place of the download."""
    use_input_norm: bool = True
    """Normalise images as for ImageNet."""
    range_norm: bool = False
    """First map [-1, 1] to [0, 1]."""

    @property
    def weights(self) -> dict[str, float]:
        terms = {"perceptual": self.perceptual_weight, "style": self.style_weight}
        return {name: weight for name, weight in terms.items() if weight}

    @model_validator(mode="after")
    def _layers_exist(self) -> Self:
        if unknown := self.layer_weights.keys() - set(vgg_layers(self.vgg_type)):
            raise ValueError(f"{self.vgg_type} has no layer {', '.join(sorted(unknown))}")
        return self


class GanOptions(Section):
    gan_type: Literal["wgan", "vanilla", "lsgan", "wgan_softplus", "hinge"] = "wgan"
    """A Wasserstein critic. Or `vanilla`, `lsgan`, `wgan_softplus` or `hinge`."""
    start: Annotated[float, Field(ge=0, lt=1)] = 0.8
    """Share of the run that is pixel-only, before the adversarial phase."""
    ramp: Share = 0.2
    """Share of the adversarial phase over which the critic's weight rises from zero."""
    loss_weight: NonNegativeFloat = 0.2
    """Weight of the critic's score in the generator's loss. At zero no critic is trained."""
    penalty_weight: NonNegativeFloat = 10
    """`wgan`: weight of the gradient penalty in the critic's loss."""
    critic_steps: PositiveInt = 1
    """Critic steps, each on a batch of its own, for each generator step."""
    real_label_val: float = 1
    """`vanilla` and `lsgan`: the label of real images."""
    fake_label_val: float = 0
    """That of generated ones."""

    @property
    def is_penalised(self) -> bool:
        return self.gan_type == "wgan" and self.penalty_weight > 0


class Train(Plan):
    optim_g: Optimiser = Optimiser()
    optim_d: CriticOptimiser = CriticOptimiser()
    pixel_opt: PixelLossOptions = PixelLossOptions()
    perceptual_opt: PerceptualLossOptions | None = None
    gan_opt: GanOptions | None = None
    net_d_iters: PositiveInt = 1
    """Beside a critic, the generator learns only at every such step."""
    net_d_init_iters: NonNegativeInt = 0
    """Beside a critic, the generator learns only after this step."""


class Metric(Section):
    type: Literal["calculate_psnr", "calculate_ssim"]
    crop_border: NonNegativeInt = 0
    test_y_channel: bool = False


class Validation(Checks):
    lpips: bool = True
    """Measure LPIPS, which needs a 528 MB download of VGG-16."""
    save_img: bool | Literal["all"] = True
    """Write a before-and-after picture to `visualization`; with `all`, every result too."""
    metrics: dict[str, Metric] = {}
    """More scores by name, each with a `type` (`calculate_psnr` or `calculate_ssim`),
    `crop_border` and `test_y_channel`."""


class Options(RunOptions):
    fixed: ClassVar = ("scale", "network_", "train:optim_g:type", "train:optim_d:type")
    debug: ClassVar = RunOptions.debug | {"datasets": {"val": {"max_images": 2}}}

    scale: Literal[2, 3, 4, 8] = 2
    """The enlargement."""
    datasets: Datasets = Datasets()
    degradation: Degradation = Degradation()
    network_g: Annotated[GeneratorSpec, Field(discriminator="type")] = SwinIRSpec()
    network_d: Critic = Critic()
    path: Paths = Paths()
    train: Train = Train()
    val: Validation = Validation()

    @model_validator(mode="before")
    @classmethod
    def _network_follows_scale(cls, values: dict[str, Any]) -> dict[str, Any]:
        network, scale = values.get("network_g", {}), values.get("scale", 2)
        if isinstance(network, dict):
            return values | {"network_g": {"type": "SwinIR", "upscale": scale} | network}
        return values

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        network, size, scale = self.network_g, self.datasets.train.gt_size, self.scale
        if network.upscale != scale:
            raise ValueError(f"network_g:upscale is {network.upscale}, but scale is {scale}")
        if isinstance(network, SwinIRSpec) and network.in_chans != 3:
            raise ValueError("network_g:in_chans must be 3; grey images train as RGB")
        if size % scale:
            raise ValueError(
                f"datasets:train:gt_size {size} is not a multiple of scale {scale}."
                f" Use {size + -size % (8 * scale)}"
            )
        if self.train.perceptual_opt and not self.train.gan_opt:
            raise ValueError(
                "train:perceptual_opt applies in the phase that train:gan_opt starts."
                " Add that, with loss_weight: 0 for no critic, or set perceptual_opt to null"
            )
        return self

    @model_validator(mode="after")
    def _critic_fits(self) -> Self:
        critic, size, gan = self.network_d, self.datasets.train.gt_size, self.train.gan_opt
        if gan is None:
            return self
        if size < (least := max(16, 2**critic.num_layers)):
            raise ValueError(f"datasets:train:gt_size {size} is under the critic's {least} px")
        if critic.type == "UNetDiscriminatorSN" and size % 8:
            raise ValueError(f"datasets:train:gt_size {size} must divide by 8 for {critic.type}")
        if critic.type == "VGGStyleDiscriminator":
            if size != critic.input_size:
                raise ValueError(
                    f"datasets:train:gt_size is {size}, but the critic takes {critic.input_size}"
                )
            if gan.is_penalised:
                raise ValueError(
                    f"{critic.type} has batch normalisation, which a gradient penalty forbids."
                    " Use another critic, or train:gan_opt:penalty_weight: 0"
                )
        return self


def load_options(recipe: str | Path, overrides: Sequence[str] = (), debug: bool = False) -> Options:
    """`recipe` is a file, ours or BasicSR's, or a packaged recipe's name."""
    return read_options(Options, recipe, overrides, debug, from_basicsr)
