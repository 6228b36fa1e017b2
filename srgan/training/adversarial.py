"""What a critic and a generator each minimise, for every `gan_type`."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srgan.nets.critics import FeatureCritic, PatchCritic, UNetCritic, VggStyleCritic
from srgan.runs.optimisation import Metrics
from srgan.training.options import Critic, GanOptions
from srgan.training.vgg_passes import VggPasses


def critic_view(options: Critic, vgg: VggPasses) -> Callable[[Tensor], Tensor]:
    """From images to what the critic takes. The gradient penalty is measured on that."""
    if options.type != "FeatureCritic":
        return lambda images: images
    features = vgg.features(FeatureCritic.LAYERS)
    return lambda images: FeatureCritic.view(images, features(images))


def build_critic(options: Critic) -> nn.Module:
    if options.type == "FeatureCritic":
        return FeatureCritic(options.num_feat)
    if options.type == "UNetDiscriminatorSN":
        return UNetCritic(options.num_feat, options.skip_connection)
    if options.type == "VGGStyleDiscriminator":
        return VggStyleCritic(options.num_feat, options.input_size)
    return PatchCritic(options.num_feat, options.num_layers)


def gradient_norms(
    critic: Callable[[Tensor], Tensor], real: Tensor, fake: Tensor, mix: Tensor
) -> Tensor:
    """What WGAN-GP holds near 1 (Gulrajani and others 2017, equation 3), for each sample.

    `mix` holds one number in [0, 1] a sample: where between fake and real to measure.
    """
    between = fake.lerp(real, mix.view(-1, 1, 1, 1)).detach().requires_grad_()
    scores = critic(between).reshape(len(between), -1).mean(1)
    (gradient,) = torch.autograd.grad(scores.sum(), between, create_graph=True)
    # Over the whole sample, not its channels. The epsilon keeps a zero gradient differentiable.
    return (gradient.square().sum((1, 2, 3)) + 1e-12).sqrt()


class CriticObjective(nn.Module):
    """The critic's whole loss in one forward pass, as distributed data parallel requires."""

    def __init__(self, critic: nn.Module, options: GanOptions, bf16: bool = False) -> None:
        super().__init__()
        self.critic, self.options, self.bf16 = critic, options, bf16

    def scores(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, torch.bfloat16, enabled=self.bf16):
            return self.critic(images).float()

    def forward(self, real: Tensor, fake: Tensor, mix: Tensor) -> Metrics:
        on_real, on_fake = self.scores(real), self.scores(fake)
        loss = self._against(on_real, True) + self._against(on_fake, False)
        metrics = {"loss": loss, "wasserstein": on_real.mean() - on_fake.mean()}
        if self.options.is_penalised:
            norms = gradient_norms(self.scores, real, fake, mix)
            penalty = (norms - 1).square().mean()
            metrics["loss"] = loss + self.options.penalty_weight * penalty
            metrics |= {"gradient_penalty": penalty, "critic_gradient_norm": norms.mean()}
        return metrics

    def generator_loss(self, fake: Tensor) -> Tensor:
        scores = self.scores(fake)
        return -scores.mean() if self.options.gan_type == "hinge" else self._against(scores, True)

    def _against(self, scores: Tensor, real: bool) -> Tensor:
        """How far the scores are from saying that their images are real, or that they are not."""
        options, signed = self.options, scores if real else -scores
        label = options.real_label_val if real else options.fake_label_val
        match options.gan_type:
            case "vanilla":
                return F.binary_cross_entropy_with_logits(scores, torch.full_like(scores, label))
            case "lsgan":
                return (scores - label).square().mean()
            case "wgan_softplus":
                return F.softplus(-signed).mean()
            case "hinge":
                return F.relu(1 - signed).mean()
        return -signed.mean()
