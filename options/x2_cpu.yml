# A 150,000-parameter SwinIR on small patches: a useful model in ten minutes on a laptop.
extends: x2

datasets:
  train: {gt_size: 48, batch_size_per_gpu: 8}
  val: {max_images: 24}

network_g: {embed_dim: 48, depths: [2, 2], num_heads: [3, 3]}

train:
  total_iter: 12000
  optim_g: {lr: 6e-3}
  # Over a few hundred steps, a critic as strong as x2's overshoots, and every score gets worse.
  perceptual_opt: {perceptual_weight: 50%, lpips_weight: 0}
  gan_opt: {loss_weight: 20%, grid_weight: 10%, lr: 3e-4}

logger:
  print_freq: 200
  save_checkpoint_freq: 1000
