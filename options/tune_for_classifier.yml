# Fits a bundled upscaler to a classifier that cannot be retrained, in ten minutes on a laptop.
#   srgan train -opt tune_for_classifier --force_yml datasets:train:dataroot_gt=FACES \
#       train:task_opt:classifier=mine.py:model 'train:task_opt:labels=[angry, happy, sad]'
# FACES are crops as the classifier takes them. With a folder for each class, add
# train:task_opt:label_share=0.5.
extends: face_x2_fast

datasets:
  train:
    dataroot_gt: datasets/fer2013/train
    whole: true
    gt_size: 48
    batch_size_per_gpu: 48
    colour_prob: 0
    stroke_prob: 0
  val: null

# The paper's damage gets more of the samples, since small faces have no detail to lose to defocus.
degradation:
  everyday:
    out_of_focus: {share: 0.12, blur: {sigma: [0.3, 1]}}
    camera: {share: 0.2}
    video_call: {share: 0.15}
    web: {share: 0.1, second_round: {prob: 0.2, size: [0.8, 1.15]}}
    enlarged: null

path: {pretrain_network_g: face-x2-fast}

train:
  max_minutes: 10
  optim_g: {lr: 3e-3}
  task_opt: {classifier: fer-small, weight: 95%}
