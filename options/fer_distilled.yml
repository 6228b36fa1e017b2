# A wider fer_cpu, still under 10 MB, taught by two large networks. Meant for a GPU. Train them first:
#   srgan fer train -opt fer_teacher
#   srgan fer train -opt fer_teacher --force_yml name=fer_teacher_resnet train:optim:lr=2e-3 \
#       'network={type: resnet18.a1_in1k, size: 128}'
extends: fer_cpu

datasets:
  train: {batch_size_per_gpu: 512, degraded_copies: 10}

network: {width: 40}

augmentation: {mixup: 0.4}

train:
  epochs: 150
  teachers: [experiments/fer_teacher, experiments/fer_teacher_resnet]
  teacher_share: 0.85
  label_smoothing: 0
  optim: {weight_decay: 0.1}
