# The bundled face-x2-video: face-x2-fast with a memory of earlier frames.
extends: face_x2_fast

datasets:
  train: {frames: &frames 12, gt_size: 64, batch_size_per_gpu: 3, eye_prob: 0.45, stroke_prob: 0.01}

# Video comes from cameras and codecs more than from web sites.
degradation:
  clean_prob: 0.08
  everyday:
    out_of_focus: {share: 0.12}
    camera: {share: 0.34, video: {prob: 0.2}}
    video_call: {share: 0.22, video: {earlier_frames: [0, 2]}}
    web: {share: 0.08}
    enlarged: {share: 0.02}

network_g: {type: RecurrentCompact, num_feat: 32, num_conv: 10}
path: {pretrain_network_g: face-x2-fast}

train:
  total_iter: 9200
  optim_g: {lr: 1.5e-3}
  losses: [{type: FlickerLoss, name: flicker, frames: *frames, weight: 0.4}]
