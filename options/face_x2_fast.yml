# The bundled face-x2-fast: a plain convolutional network for live video.
extends: face_x2

datasets:
  train: {gt_size: 96, batch_size_per_gpu: 8}

network_g: {type: SRVGGNetCompact, num_feat: 32, num_conv: 10}

train:
  total_iter: 55000
  optim_g: {lr: 2e-3}
