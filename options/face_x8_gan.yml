# The bundled face-x8-gan: the adversarial phase alone, from face-x8.
extends: face_x4_gan
scale: 8

datasets:
  train: {gt_size: 128, batch_size_per_gpu: 3, zoom: [0.55, 1]}

path: {pretrain_network_g: face-x8}

train: {total_iter: 1400}
