# The bundled face-x8. A patch is most of a face.
extends: face_x4
scale: 8

datasets:
  train: {gt_size: 192, zoom: [0.55, 1]}

path: {pretrain_network_g: face-x4}

train:
  total_iter: 7700
  optim_g: {lr: 1.5e-3}
