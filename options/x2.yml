# SwinIR-light at x2, with our best settings. Meant for a GPU; x2_cpu.yml suits a laptop.
# Keys that are not here have the defaults in docs/options.md.
scale: 2
manual_seed: 0

datasets:
  train:
    dataroot_gt: datasets/faces/train
    gt_size: 96
    batch_size_per_gpu: 16
    stroke_prob: 0.03
  val:
    dataroot_gt: datasets/faces/val

# The degraded samples that no chain here takes get the paper's noise.
degradation:
  clean_prob: 0.13
  grey_prob: 0.06
  everyday:
    out_of_focus:
      share: 0.21
      blur: {sigma: [0.5, 2.5], kernels: {gaussian: 0.55, anisotropic: 0.15, disc: 0.2, motion: 0.1}}
      sensor: {prob: 0.1, photons: [400, 6000]}
      gaussian_noise: {prob: 0.8, sigma: [0.7, 6]}
      video: {prob: 0.08, crf: [18, 30]}
      webp: {prob: 0.07, quality: [60, 95]}
      jpeg: {prob: 0.75, quality: [60, 98], full_colour_prob: 0.15}
    camera:
      share: 0.14
      blur: {prob: 0.3, sigma: [0.2, 1]}
      sensor: {photons: [40, 2000]}
      smoothing: {prob: 0.3}
      sharpening: {prob: 0.25}
      video: {prob: 0.12, crf: [18, 30], flicker: [0, 2]}
      jpeg: {prob: 0.8, quality: [65, 98], full_colour_prob: 0.15}
    video_call:
      share: 0.12
      blur: {prob: 0.25, sigma: [0.2, 1]}
      sharpening: {prob: 0.1}
      video: {crf: [20, 37]}
      second_round: {prob: 0.15, size: [0.5, 1], jpeg: {prob: 0.5, quality: [70, 95]}}
    web:
      share: 0.28
      blur: {prob: 0.1, sigma: [0.2, 1]}
      downsamplers: {bicubic: 0.4, lanczos: 0.35, bilinear: 0.1, area: 0.1, bilinear_aliased: 0.05}
      gaussian_noise: {prob: 0.15, sigma: [1, 6]}
      sharpening: {prob: 0.1}
      webp: {prob: 0.25}
      jpeg: {quality: [25, 92], full_colour_prob: 0.1}
      second_round:
        prob: 0.75
        size: [0.5, 1.15]
        webp: {prob: 0.2, quality: [45, 90]}
        jpeg: {prob: 0.9, quality: [40, 92]}
    enlarged:
      share: 0.03
      gaussian_noise: {prob: 0.3, sigma: [1, 6]}
      jpeg: {prob: 0.6, quality: [60, 98]}
      second_round:
        size: [0.3, 0.8]
        resamplers: {bicubic: 0.45, bilinear: 0.3, lanczos: 0.2, nearest: 0.05}
        jpeg: {prob: 0.4, quality: [75, 98]}

network_g:
  type: SwinIR
  embed_dim: 60
  depths: [6, 6, 6, 6]
  num_heads: [6, 6, 6, 6]
  upsampler: pixelshuffledirect

network_d:
  type: FeatureCritic

train:
  total_iter: 100000
  optim_g: {type: SOAP, lr: 3e-3, weight_decay: 0.02}
  optim_d: {type: SOAP, lr: 2e-3, betas: [0.5, 0.95]}
  pixel_opt: {type: PSNRLoss}
  # Shares of the gradient at the generator's output. The pixel loss has the rest.
  perceptual_opt:
    layer_weights: {relu1_2: 1, relu2_2: 1, relu3_1: 1}
    perceptual_weight: 25%
    lpips_weight: 35%
  gan_opt: {start: 0.8, ramp: 0.05, loss_weight: 28%, grid_weight: 2%, lr: 1e-3}

val:
  val_freq: 5000

logger:
  save_checkpoint_freq: 5000
