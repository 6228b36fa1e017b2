# The bundled face-x2-gan: the adversarial phase alone, from face-x2.
extends: x2

datasets:
  # Texture is missed on plain skin as much as at edges, so patches fall more evenly.
  train: {gt_size: 80, batch_size_per_gpu: 4, zoom: [0.42, 1], detail_prob: 0.5, eye_prob: 0.15}

# Less of the damage that leaves nothing to sharpen.
degradation:
  clean_prob: 0.22
  everyday:
    out_of_focus: {share: 0.12}
    camera: {share: 0.24}
    video_call: {share: 0.15}
    web: {share: 0.17}
    enlarged: {share: 0.02}

network_g: {embed_dim: 64, depths: [2, 4, 4, 2], num_heads: [2, 2, 2, 2]}
path: {pretrain_network_g: face-x2}

train:
  total_iter: 3000
  # PSNRLoss holds a nearly clean face so tightly that the critic cannot sharpen it.
  pixel_opt: {type: L1Loss}
  gan_opt: {start: 0}

val: {val_freq: 1000}
logger: {save_checkpoint_freq: 500}
