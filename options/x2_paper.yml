# Lin (2023), "Adversarial Training of SwinIR Model for Face Super-Resolution Processing".
# "paper" marks what it states. It leaves the rest open, and "ours" marks what we chose.
extends: x2  # paper: SwinIR at x2, batch 16. ours: the light variant, 96 px patches, the critic

datasets:
  train: {zoom: [1, 1], detail_prob: 0, eye_prob: 0, colour_prob: 0, stroke_prob: 0}  # ours: plain crops

degradation:
  everyday: null
  clean_prob: 0
  grey_prob: 0
  blur: {prob: 0.5, kernels: {gaussian: 1}}  # paper: interpolation or a blur kernel. ours: the share
  downsamplers: {bicubic: 1}
  gaussian_noise: {prob: 1, sigma: [2, 15]}  # paper: this noise. ours: its level
  salt_and_pepper: {prob: 1, amount: [0.002, 0.02]}  # paper: this noise. ours: its amount
  shot_noise: {prob: 0}
  jpeg: {prob: 0}
  target_noise: 1  # paper: noise on the targets too. ours: its level

network_d: {type: PatchCritic}

train:
  optim_g: {type: Adam, lr: 1e-4, betas: [0.9, 0.99], weight_decay: 0}  # paper: the rate. ours: Adam
  optim_d: {type: Adam, lr: 1e-4, betas: [0.5, 0.9]}
  scheduler: {type: MultiStepLR, milestones: [50000, 80000, 90000], gamma: 0.5}  # ours
  pixel_opt: {type: L1Loss}  # ours, like every loss weight
  perceptual_opt: {layer_weights: {relu1_2: 1, relu2_2: 1}, perceptual_weight: 0.01, lpips_weight: 0}
  # paper: WGAN-GP. ours: when it starts, under the one schedule
  gan_opt: {start: 0.5, ramp: 0.2, loss_weight: 0.001, penalty_weight: 10, grid_weight: 0, lr: null}
