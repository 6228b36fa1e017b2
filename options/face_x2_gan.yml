# face-x2, fine-tuned for sharpness, as the bundled face-x2-gan was from an earlier face-x2.
# For the same run without a critic, add --force_yml name=no_critic train:gan_opt:loss_weight=0
extends: face_x2

datasets:
  # Texture is missed on plain skin as much as at edges, so patches fall more evenly.
  train: {gt_size: 96, batch_size_per_gpu: 3, zoom: [0.45, 1], detail_prob: 0.2, eye_prob: 0.1}

path: {pretrain_network_g: face-x2}

train:
  total_iter: 2200
  optim_g: {lr: 1.5e-3}
  perceptual_opt: {type: LPIPSLoss, perceptual_weight: 160}
  gan_opt: {start: 0, loss_weight: 0.5}

val: {lpips: true}
