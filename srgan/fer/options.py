"""The schema of a classifier's options file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from srgan.classifiers.networks import ClassifierSpec
from srgan.degradation.options import Degradation
from srgan.runs.options import Beta, Optimiser, RunOptions, Training
from srgan.runs.options_file import read_options
from srgan.schema import Range, Section, Share


class TrainingFaces(Section):
    dataroot: Path = Path("datasets/fer2013")
    """A FER2013 CSV file, or a folder: CK+, JAFFE, RaFD, or a folder for each class."""
    votes: Path | None = None
    """`fer2013new.csv`: take the labels of FER+."""
    faces: bool = False
    """The files are photos: cut out the largest face of each."""
    batch_size_per_gpu: Annotated[int, Field(ge=2)] = 128
    """Faces that a device takes at a time."""
    val_share: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """Share of the training split that chooses the checkpoint, if the set has no `val` split."""
    min_entropy: NonNegativeFloat = 0
    """Training faces with fewer bits in their grey levels are left out."""
    degraded_share: Share = 0
    """Share of the samples that are shown halved and degraded, as `degradation` says."""
    degraded_copies: PositiveInt = 1
    """Degraded versions of each face to draw those from."""
    synthetic: Path | None = None
    """More faces in a folder for each class, for training alone."""
    synthetic_share: Beta | None = None
    """Their share of the samples. By default each is seen as often as a real face."""


class Datasets(Section):
    train: TrainingFaces = TrainingFaces()


class Augmentation(Section):
    use_hflip: bool = True
    """Mirror half of the faces."""
    rotation: NonNegativeFloat = 15
    """Largest turn, in degrees."""
    zoom: Range[PositiveFloat] = (0.9, 1.2)
    """Range of the enlargement."""
    shift: Share = 0.08
    """Largest offset of the crop, as a share of the side."""
    lighting: Share = 0
    """Largest change of brightness and of contrast."""
    erase_prob: Share = 0
    """Share of the faces with a rectangle blanked."""
    mixup: NonNegativeFloat = 0
    """Blend each face and its label with another, by a share drawn from Beta(this, this)."""
    faceless_share: Beta = 0
    """Share of the samples that are replaced by a picture with no face, and no likeliest class."""


class Train(Training):
    epochs: PositiveInt | None = None
    """Passes through the real faces, instead of `total_iter`."""
    optim: Optimiser = Optimiser()
    label_smoothing: Beta = 0
    """Of the cross-entropy."""
    teachers: tuple[str, ...] = ()
    """Classifiers of ours with the same classes. What they say of each face, without its damage,
    is learnt from too."""
    teacher_share: Share = 0.7
    """Their part in each target. The label has the rest."""
    teach_once: bool = False
    """Ask the teachers once about each face as it is, not about every augmented view. That is far
    quicker, and teaches less in a step."""
    pretrained: bool = False
    """Start a timm model from its published weights, which are downloaded."""
    start_from: str | tuple[str, ...] | None = None
    """Or start from a classifier of ours, such as `fer-small`, of the same network and classes.
    Several become the `members` of this one."""
    weight_bits: Literal[8, 16] = 16
    """Precision of the saved classifier. 8 halves its file."""


class Options(RunOptions):
    fixed: ClassVar = (
        *(f"network:{key}" for key in ("type", "size", "width", "members", "colour")),
        "train:optim:type",
    )

    upscaler: str | None = None
    """A bundled model or a weights file that every face goes through. Its outputs are cached."""
    datasets: Datasets = Datasets()
    degradation: Degradation = Degradation()
    augmentation: Augmentation = Augmentation()
    network: ClassifierSpec = ClassifierSpec()
    train: Train = Train()


def load_options(recipe: str | Path, overrides: Sequence[str] = (), debug: bool = False) -> Options:
    return read_options(Options, recipe, overrides, debug)
