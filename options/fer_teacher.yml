# A teacher for fer_distilled: DINOv2, fine-tuned on faces without damage. Meant for a GPU.
datasets:
  train: {dataroot: datasets/fer2013, batch_size_per_gpu: 256, val_share: 0.05, min_entropy: 2}

network: {type: vit_small_patch14_dinov2.lvd142m, size: 140, mirror: false}

augmentation: {zoom: [0.85, 1.2], lighting: 0.25, erase_prob: 0.3, mixup: 0.2}

train:
  epochs: 15
  pretrained: true
  optim: {type: AdamW, lr: 5e-5, betas: [0.9, 0.999], weight_decay: 0.05}
  label_smoothing: 0.1
  warmup_iter: 100
  ema_decay: 0.995

val: {val_freq: 500}
logger: {save_checkpoint_freq: 500}
