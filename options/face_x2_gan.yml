# The bundled face-x2-gan: the adversarial phase alone, from face-x2.
extends: x2

datasets:
  # Texture is missed on plain skin as much as at edges, so patches fall more evenly.
  train: {gt_size: 80, batch_size_per_gpu: 4, zoom: [0.42, 1], detail_prob: 0.5, eye_prob: 0.15}

network_g: {embed_dim: 64, depths: [2, 4, 4, 2], num_heads: [2, 2, 2, 2]}
path: {pretrain_network_g: face-x2}

train:
  total_iter: 1900
  gan_opt: {start: 0}

val: {val_freq: 1000}
logger: {save_checkpoint_freq: 500}
