"""The schema of a generator's options file. Key names are BasicSR's wherever it has one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SerializeAsAny,
    model_validator,
)

from srgan.basicsr.options import from_basicsr
from srgan.data.pairs import Folders, ImageSet
from srgan.data.patches import PatchOptions
from srgan.degradation.conditions import Condition
from srgan.degradation.options import Degradation
from srgan.nets.swinir import SwinIRSpec
from srgan.runs.options import (
    Beta,
    Checks,
    Optimiser,
    OptimiserName,
    RunOptions,
    RunPaths,
    Training,
)
from srgan.runs.options_file import read_options
from srgan.schema import Section, Share, TypedSection
from srgan.training.balance import Weight, share_of
from srgan.training.losses import Loss, loss_class
from srgan.training.losses.base import Start
from srgan.training.losses.flicker import FlickerLoss
from srgan.training.losses.grid import GridLoss
from srgan.training.losses.perceptual import VggFeatures
from srgan.training.losses.pixel import PixelDistance, PixelLoss
from srgan.training.losses.task import ClassifierLoss, TaskClassifier
from srgan.training.network_options import PRETRAINED, NetworkOptions

CriticName = Literal["PatchCritic", "FeatureCritic", "UNetDiscriminatorSN", "VGGStyleDiscriminator"]
ADVERSARIAL = "adversarial"  # The name of the critic's term in the generator's loss.
# Keys of `metrics.jsonl` that no loss may take.
_TAKEN = {"step", "loss", "lr", "gradient_norm", "seconds", "skipped", ADVERSARIAL}
_TAKEN |= {"psnr_y", "lpips", "texture"}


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

    type: CriticName = "PatchCritic"
    """Strided convolutions on fine detail. Or `FeatureCritic`, on VGG-16's features, as the recipes
    have it; `UNetDiscriminatorSN`; or `VGGStyleDiscriminator`."""
    num_feat: Annotated[int, Field(gt=0, le=512)] = 32
    """Its width: the channels of the first layer, or a third of a `FeatureCritic`'s."""
    num_layers: Annotated[int, Field(gt=0, le=10)] = 3
    """`PatchCritic`: each halves the resolution."""
    skip_connection: bool = True
    """Of the U-Net."""
    input_size: Literal[128, 256] = 128
    """`VGGStyleDiscriminator`: the `gt_size` that it takes."""


class Paths(RunPaths):
    pretrain_network_g: str | None = None
    """What to start from: anything that `--model` takes, but ONNX. If its architecture is not that
    of `network_g`, it is trained as it is."""
    strict_load_g: bool = True
    """If false, the file's scale and `depths` may differ: its upsampler is adapted, and added
    blocks start as the identity."""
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


class PixelOptions(PixelDistance):
    loss_weight: NonNegativeFloat = 1
    """Its weight."""

    def as_loss(self) -> Loss:
        own = self.model_dump(exclude={"loss_weight"})
        return PixelLoss(**own, name="pixel", weight=self.loss_weight)


class PerceptualOptions(VggFeatures, TypedSection):
    only_for: ClassVar = dict.fromkeys(
        ("style_weight", "lpips_weight", *VggFeatures.model_fields), ("PerceptualLoss",)
    )

    type: Literal["PerceptualLoss", "LPIPSLoss"] = "PerceptualLoss"
    """The distance between VGG features, or `LPIPSLoss`. It starts with any `gan_opt`."""
    perceptual_weight: Weight = 1
    """Its weight, or its [share of the gradient](training.md#weights-as-shares), such as `40%`."""
    style_weight: Weight = 0
    """Weight of the distance between the features' Gram matrices."""
    lpips_weight: Weight = 0
    """Weight of LPIPS beside those. Its deeper layers make a step half as long again."""

    def as_losses(self, start: float) -> list[Loss]:
        own = self.model_dump(include=set(VggFeatures.model_fields))
        own = own if self.type == "PerceptualLoss" else {}
        entries: list[dict[str, Any]] = [
            {"type": self.type, "name": "perceptual", "weight": self.perceptual_weight, **own},
            {"type": "StyleLoss", "name": "style", "weight": self.style_weight, **own},
            {"type": "LPIPSLoss", "name": "lpips_loss", "weight": self.lpips_weight},
        ]
        return [_loss(entry | {"start": start}) for entry in entries if entry["weight"]]


class TaskOptions(TaskClassifier):
    weight: Weight = "95%"
    """Its weight, or its share of the gradient."""

    def as_loss(self) -> Loss:
        return ClassifierLoss(**self.model_dump(), type="ClassifierLoss", name="task")


def _loss(values: Any) -> Any:
    return loss_class(values.get("type"))(**values) if isinstance(values, dict) else values


class GanOptions(Section):
    gan_type: Literal["wgan", "vanilla", "lsgan", "wgan_softplus", "hinge"] = "wgan"
    """A Wasserstein critic. Or `vanilla`, `lsgan`, `wgan_softplus` or `hinge`."""
    start: Start = 0.8
    """Share of the run that is pixel-only, before the adversarial phase."""
    ramp: Share = 0.2
    """Share of the adversarial phase over which the critic's weight rises from zero."""
    loss_weight: Weight = 0.2
    """Weight of the critic's score in the generator's loss, or its share of the gradient. At zero
    no critic is trained."""
    lr: PositiveFloat | None = None
    """The generator's peak rate in this phase, which then has a schedule and an average of the
    weights of its own. Without it, the run's schedule spans both phases."""
    hold: Beta = 0.3
    """With `lr`: share of the phase at that rate. The rate then falls to zero."""
    grid_weight: Weight = 0
    """Weight or share, in this phase, of `GridLoss`: a penalty on the input's pixel grid."""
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


class Train(Training):
    optim_g: Optimiser = Optimiser()
    optim_d: CriticOptimiser = CriticOptimiser()
    pixel_opt: PixelOptions | None = PixelOptions()
    perceptual_opt: PerceptualOptions | None = None
    gan_opt: GanOptions | None = None
    task_opt: TaskOptions | None = None
    losses: tuple[Annotated[SerializeAsAny[Loss], BeforeValidator(_loss)], ...] = ()
    """More losses, beside those: see [extending](extending.md#a-loss)."""
    net_d_iters: PositiveInt = 1
    """Beside a critic, the generator learns only at every such step."""
    net_d_init_iters: NonNegativeInt = 0
    """Beside a critic, the generator learns only after this step."""

    @property
    def all_losses(self) -> list[Loss]:
        """All but the critic's. BasicSR's keys come first, as the entries that they stand for."""
        losses = [self.pixel_opt.as_loss()] if self.pixel_opt else []
        if self.perceptual_opt:
            losses += self.perceptual_opt.as_losses(self.gan_opt.start if self.gan_opt else 0)
        if (gan := self.gan_opt) and gan.grid_weight:
            losses.append(
                GridLoss(type="GridLoss", name="grid", weight=gan.grid_weight, start=gan.start)
            )
        if self.task_opt:
            losses.append(self.task_opt.as_loss())
        return [*losses, *self.losses]

    @model_validator(mode="after")
    def _losses_fit(self) -> Self:
        labels = [loss.label for loss in self.all_losses]
        if clashes := [each for each in labels if labels.count(each) > 1 or each in _TAKEN]:
            raise ValueError(f"the name {clashes[0]} is taken. Give that loss another name")
        terms = [(loss.weight, loss.start) for loss in self.all_losses]
        if self.gan_opt and self.gan_opt.loss_weight:
            terms.append((self.gan_opt.loss_weight, self.gan_opt.start))
        if all(start for _, start in terms):
            raise ValueError("no loss starts with the run. Set pixel_opt, or a start of 0")
        if sum(loss.takes_labels for loss in self.all_losses) > 1:
            raise ValueError("only one loss can take labels. Set the others' label_share to 0")
        if (shares := sum(share_of(weight) for weight, _ in terms)) > 0.999:
            raise ValueError(
                f"the shares of the gradient add up to {shares:.0%}, and leave none for the pixel"
                " loss. Lower them"
            )
        first_share = min((start for weight, start in terms if share_of(weight)), default=1)
        plain = (start for weight, start in terms if weight and not share_of(weight))
        if min(plain, default=1) > first_share:
            raise ValueError("a share of the gradient needs a loss with a plain weight beside it")
        return self


class Metric(Section):
    type: Literal["calculate_psnr", "calculate_ssim"]
    crop_border: NonNegativeInt = 0
    test_y_channel: bool = False


class Validation(Checks):
    lpips: bool = True
    """Measure LPIPS and texture, which download VGG-16 (528 MB) and ResNet-50 (98 MB)."""
    save_img: bool | Literal["all"] = True
    """Write a before-and-after picture to `visualization`; with `all`, every result too."""
    metrics: dict[str, Metric] = {}
    """More scores by name, each with a `type` (`calculate_psnr` or `calculate_ssim`),
    `crop_border` and `test_y_channel`."""


class Options(RunOptions):
    quicker: ClassVar = (
        "x2_cpu.yml suits a laptop, and --force_yml train:max_minutes=10 sets the time."
    )
    fixed: ClassVar = ("scale", "network_", "train:optim_g:type", "train:optim_d:type")
    tuned_to: ClassVar = {"network_d": ("optim_d", "perceptual_opt", "gan_opt")}
    debug: ClassVar = RunOptions.debug | {"datasets": {"val": {"max_images": 2}}}

    scale: Literal[1, 2, 3, 4, 8] = 2
    """The enlargement."""
    datasets: Datasets = Datasets()
    degradation: Degradation = Degradation()
    network_g: NetworkOptions = SwinIRSpec()
    network_d: Critic = Critic()
    path: Paths = Paths()
    train: Train = Train()
    val: Validation = Validation()

    @model_validator(mode="before")
    @classmethod
    def _network_follows_scale(cls, values: dict[str, Any]) -> dict[str, Any]:
        network, scale = values.get("network_g", {}), values.get("scale", 2)
        if network is None:
            network = {"type": PRETRAINED}
        if isinstance(network, dict):
            return values | {"network_g": {"type": "SwinIR", "upscale": scale} | network}
        return values

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        network, size, scale = self.network_g, self.datasets.train.gt_size, self.scale
        if network.upscale != scale:
            raise ValueError(f"network_g:upscale is {network.upscale}, but scale is {scale}")
        if network.type == PRETRAINED and not self.path.pretrain_network_g:
            raise ValueError(f"network_g:type is {PRETRAINED}, so give path:pretrain_network_g")
        if network.channels != 3:
            raise ValueError("network_g:in_chans must be 3; grey images train as RGB")
        if size % scale:
            raise ValueError(
                f"datasets:train:gt_size {size} is not a multiple of scale {scale}."
                f" Use {size + -size % (8 * scale)}"
            )
        frames = self.datasets.train.frames
        if any(
            isinstance(each, FlickerLoss) and each.frames != frames for each in self.train.losses
        ):
            raise ValueError(f"FlickerLoss must have the {frames} frames of datasets:train:frames")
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
