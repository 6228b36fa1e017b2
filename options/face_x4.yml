# The bundled face-x4.
extends: face_x2
scale: 4

datasets:
  train: {gt_size: 128, batch_size_per_gpu: 6, zoom: [0.5, 1]}

degradation:
  clean_prob: 0.14
  everyday:
    out_of_focus: {share: 0.18}
    video_call: {share: 0.12}
    web: {share: 0.27}

path: {pretrain_network_g: face-x2, strict_load_g: false}

train:
  total_iter: 29000
  optim_g: {lr: 2e-3}

val: {val_freq: 2000}
