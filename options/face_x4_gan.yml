# The bundled face-x4-gan: the adversarial phase alone, from face-x4.
extends: face_x2_gan
scale: 4

datasets:
  train: {gt_size: 96, zoom: [0.5, 1]}

path: {pretrain_network_g: face-x4}

train: {total_iter: 5500}
