# ML-Agents 0.17: nested, but curricula and samplers keep their older form, in sections of their own.
# mlagents-learn trainer_config.yaml --env GAME
behaviors:
  Balance:
    trainer_type: ppo
    hyperparameters:
      batch_size: 64
      buffer_size: 12000
      beta: 0.001
      lambd: 0.99
    network_settings:
      normalize: true
    max_steps: 200000
    time_horizon: 1000
    summary_freq: 12000

curriculum:
  Balance:
    measure: progress
    thresholds: [0.2, 0.5]
    min_lesson_length: 20
    parameters:
      height: [1.0, 2.0, 4.0]

parameter_randomization:
  resampling-interval: 5000
  mass:
    sampler-type: uniform
    min_value: 0.5
    max_value: 2
