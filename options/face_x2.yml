# The bundled face-x2: faithful, so there is no adversarial phase.
# Shallow groups and wide heads learn most in a minute of CPU time.
extends: x2

datasets:
  train: {gt_size: 80, batch_size_per_gpu: 5, zoom: [0.42, 1], eye_prob: 0.2}

degradation:
  clean_prob: 0.08
  everyday:
    out_of_focus: {share: 0.24}
    camera: {share: 0.12}
    video_call: {share: 0.11}
    web: {share: 0.29}

network_g: {embed_dim: 64, depths: [2, 4, 4, 2], num_heads: [2, 2, 2, 2]}

train:
  total_iter: 65000
  optim_g: {lr: 2.5e-3}
  perceptual_opt: null
  gan_opt: null

val: {val_freq: 4000, lpips: false}
logger: {save_checkpoint_freq: 1000}
