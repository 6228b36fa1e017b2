# The bundled face-x4-gan: the adversarial phase alone, from face-x4.
extends: face_x2_gan
scale: 4

datasets:
  train: {zoom: [0.5, 1]}

path: {pretrain_network_g: face-x4}
