# Our best expression classifier for a CPU, and the network of each member of fer-small.
# `srgan fer train -opt fer_cpu`. Keys that are not here have the defaults in docs/options.md.
upscaler: face-x2-fast

datasets:
  train:
    dataroot: datasets/fer2013
    batch_size_per_gpu: 192
    val_share: 0.05
    min_entropy: 2
    degraded_share: 0.35
    degraded_copies: 3

# The degraded samples that no chain here takes get the paper's noise.
degradation:
  clean_prob: 0.1
  everyday:
    camera:
      share: 0.2
      blur: {prob: 0.3, sigma: [0.2, 1]}
      sensor: {photons: [40, 2000]}
      jpeg: {prob: 0.8, quality: [65, 98]}
    video_call:
      share: 0.12
      blur: {prob: 0.25, sigma: [0.2, 1]}
      video: {crf: [20, 37]}
    web:
      share: 0.2
      blur: {prob: 0.6, sigma: [0.2, 1]}
      gaussian_noise: {prob: 0.7, sigma: [1, 8]}
      jpeg: {quality: [45, 92]}

network: {type: SmallResNet}

augmentation: {zoom: [0.85, 1.2], lighting: 0.25, erase_prob: 0.3, faceless_share: 0.01}

train:
  epochs: 40
  optim: {type: SOAP, lr: 4e-3, weight_decay: 0.2}
  label_smoothing: 0.1
  ema_decay: 0.995

val: {val_freq: 500}
logger: {save_checkpoint_freq: 500}
